"""Publish a camera that only its maker's SDK can read. OpenCV's VideoCapture stands in for the SDK.

python sdk_camera.py SOURCE NAME ADDR
"""

import sys

import cv2
import numpy as np

from mvos_stream import FramePublisher, Pose


def tracked_pose() -> Pose:
    """Ask your tracker here: x_cam = R x_world + t. A fixed camera sends no pose."""
    return Pose(R=np.eye(3), t=np.array([0.0, 0.0, 3.0]))


source, name, address = sys.argv[1:]
camera = cv2.VideoCapture(int(source) if source.isdigit() else source)
if not camera.isOpened():
    sys.exit("cannot open the camera")
with FramePublisher(address, camera=name) as publisher:
    while (image := camera.read()[1]) is not None:
        publisher.send(image, pose=tracked_pose())  # add time_ns= or index= if the SDK gives them
