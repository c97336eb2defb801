"""SAM 2.1, through transformers. No other module imports it, or torch."""

from typing import Any

import cv2
import numpy as np
import torch
import transformers

from mvos_stream.core.arrays import Array, Image
from mvos_stream.core.errors import InputError
from mvos_stream.prior.model import Drawn, Prompt

SIDE = 896  # of the model's input: a whole number of its attention windows, unlike the 1024 it was trained on
MEAN, DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)  # ImageNet's, in RGB
STRIDES = (4, 8, 16)  # of its feature maps


class Sam:
    def __init__(self, source: str, side: int = SIDE) -> None:
        """`source` is a name on Hugging Face, or a folder. Raises InputError if it gives no SAM 2."""
        self._model, self._side = _load(source), side
        self._model.backbone_feature_sizes = [(side // stride,) * 2 for stride in STRIDES]
        self._model.prompt_encoder.image_embedding_size = (side // STRIDES[-1],) * 2

    @staticmethod
    def use_threads(count: int) -> None:
        """For each thread that calls the model."""
        torch.set_num_threads(count)

    def look(self, image: Image) -> object:
        is_shrunk = min(image.shape[:2]) > self._side
        square = cv2.resize(
            image, (self._side, self._side), interpolation=cv2.INTER_AREA if is_shrunk else cv2.INTER_CUBIC
        )
        levels = (square[..., ::-1] / np.float32(255) - MEAN) / DEVIATION
        with torch.inference_mode():
            return self._model.get_image_embeddings(torch.from_numpy(levels).permute(2, 0, 1)[None])

    def draw(self, look: object, prompt: Prompt) -> Drawn:
        with torch.inference_mode():
            found = self._model(
                image_embeddings=look,
                input_boxes=None if prompt.box is None else self._scaled(prompt.box)[None, None],
                input_points=self._scaled(prompt.points)[None, None] if len(prompt.points) else None,
                multimask_output=True,
            )
        return Drawn(found.pred_masks[0, 0].numpy(), found.iou_scores[0, 0].numpy())

    def _scaled(self, shares: Array) -> torch.Tensor:
        return torch.tensor(shares * self._model.prompt_encoder.input_image_size, dtype=torch.float32)


def _load(source: str) -> Any:
    transformers.logging.set_verbosity_error()  # it warns that the checkpoint's video parts go unused
    transformers.logging.disable_progress_bar()
    try:
        model, report = transformers.Sam2Model.from_pretrained(
            source, use_safetensors=True, output_loading_info=True
        )
    except Exception as error:  # the hub, the configuration and the weights each have their own kinds
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"cannot load the model {source}: name a SAM 2 model on Hugging Face, which must be within reach "
            f"the first time, or a folder with its config.json and model.safetensors ({cause})"
        ) from None
    if report["missing_keys"]:
        raise InputError(f"{source} is no SAM 2 model: it lacks {len(report['missing_keys'])} of its weights")
    return model.eval()
