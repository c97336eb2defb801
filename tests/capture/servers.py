"""Network cameras on loopback, whose frames show their own numbers."""

import base64
import json
import socket
import ssl
import subprocess
import threading
import time
from contextlib import suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import cv2
import numpy as np

SIZE = (160, 120)
FPS = 30
_BITS = 16


def picture(number, size=SIZE, backdrop=None):
    """Its top quarter is the number, in stripes."""
    image = np.full((size[1], size[0], 3), (200, 120, 40), np.uint8) if backdrop is None else backdrop.copy()
    stripes = number >> (np.arange(size[0]) * _BITS // size[0]) & 1
    image[: size[1] // 4] = 255 * stripes[:, None]
    return image


def number_in(image):
    height, width = image.shape[:2]
    return sum(
        int(image[height // 8, (2 * bit + 1) * width // (2 * _BITS), 1] > 127) << bit for bit in range(_BITS)
    )


def jpeg(number, size=SIZE):
    return cv2.imencode(".jpg", picture(number, size))[1].tobytes()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class _Camera:
    """`exposed_ns[number]` is the Unix time of a frame. Numbers go on rising after a restart."""

    def __init__(self):
        self.port = free_port()
        self.exposed_ns = []

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def _numbers(self, stopping):
        started, started_ns, first = time.perf_counter(), time.time_ns(), len(self.exposed_ns)
        while not stopping.wait(
            started + (count := len(self.exposed_ns) - first) / FPS - time.perf_counter()
        ):
            self.exposed_ns.append(started_ns + count * 10**9 // FPS)
            yield first + count


class MjpegCamera(_Camera):
    """Serves /video as multipart JPEG, and `pages` as they are. `is_mute` hangs its connections for good."""

    def __init__(self, credentials=None, frame=jpeg, certificate=None):
        super().__init__()
        self.credentials, self.frame, self.certificate = credentials, frame, certificate
        self.pages, self.requests, self.is_mute = {}, [], False
        self.url = f"http{'s' * bool(certificate)}://127.0.0.1:{self.port}/video"

    def start(self):
        self._stopping = stopping = threading.Event()
        camera = self

        class Handler(BaseHTTPRequestHandler):
            disable_nagle_algorithm = True

            def do_GET(self):
                with suppress(OSError):
                    camera._answer(self, stopping)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        if self.certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*self.certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self._stopping.set()
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, request, stopping):
        self.requests.append(request.path)
        path = request.path.partition("?")[0]
        given = base64.b64decode(request.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        if self.is_mute:
            stopping.wait()
        elif self.credentials and given != self.credentials:
            self._head(request, 401, {"WWW-Authenticate": 'Basic realm="camera"', "Content-Length": 0})
        elif path in self.pages:
            self._head(request, 200, {"Content-Length": len(self.pages[path])})
            request.wfile.write(self.pages[path])
        elif path != "/video":
            self._head(request, 404, {"Content-Length": 0})
        else:
            self._head(request, 200, {"Content-Type": "multipart/x-mixed-replace; boundary=frame"})
            for number in self._numbers(stopping):
                if self.is_mute:
                    stopping.wait()
                    return
                data = self.frame(number)
                head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(data)
                request.wfile.write(head + data + b"\r\n")

    @staticmethod
    def _head(request, status, headers):
        request.send_response(status)
        for name, value in headers.items():
            request.send_header(name, value)
        request.end_headers()


class RtspCamera(_Camera):
    """mediamtx, fed by a thread. `codec` is "h264" or "mjpeg". With a certificate, `url` is rtsps."""

    def __init__(self, folder, codec, credentials=None, draw=picture, certificate=None):
        super().__init__()
        self._codec, self._draw, self._settings = codec, draw, folder / "mediamtx.yml"
        self.url = f"rtsp://127.0.0.1:{self.port}/video"
        user, _, password = (credentials or "any").partition(":")
        settings = {
            **dict.fromkeys(("rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback"), False),
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": user, "pass": password, "permissions": [{"action": "read"}]},
            ],
            "paths": {"video": {}},
        }
        if certificate:
            address = f"127.0.0.1:{free_port()}"
            self.url = f"rtsps://{address}/video"
            settings |= {"rtspEncryption": "optional", "rtspsAddress": address}
            settings |= {"rtspServerCert": str(certificate[0]), "rtspServerKey": str(certificate[1])}
        self._settings.write_text(json.dumps(settings))

    def start(self):
        self.process = subprocess.Popen(["mediamtx", self._settings], stdout=subprocess.DEVNULL)
        self._stopping = threading.Event()
        while self.process.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                break
            time.sleep(0.02)
        self._feeder = threading.Thread(target=self._feed, daemon=True)
        self._feeder.start()

    def stop(self):
        self._stopping.set()
        self.process.kill()
        self.process.wait()
        self._feeder.join()

    def _feed(self):
        url, options = f"rtsp://127.0.0.1:{self.port}/video", {"rtsp_transport": "tcp"}
        with suppress(av.FFmpegError), av.open(url, "w", "rtsp", container_options=options) as output:
            if self._codec == "h264":
                stream = output.add_stream(
                    "h264", FPS, {"preset": "ultrafast", "tune": "zerolatency", "g": "15"}
                )
            else:  # as RTP wants it: the standard Huffman tables, and two quantisers
                stream = output.add_stream(
                    "mjpeg", FPS, {"huffman": "default", "force_duplicated_matrix": "1"}
                )
                stream.codec_context.bit_rate = 20_000_000
            stream.codec_context.pix_fmt = "yuv420p" if self._codec == "h264" else "yuvj420p"
            stream.codec_context.height, stream.codec_context.width = self._draw(0).shape[:2]
            stream.codec_context.thread_count = 1
            for count, number in enumerate(self._numbers(self._stopping)):
                frame = av.VideoFrame.from_ndarray(self._draw(number), format="bgr24")
                frame.pts, frame.time_base = count, Fraction(1, FPS)
                output.mux(stream.encode(frame))
