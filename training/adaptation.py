"""Masked-language adaptation, as for fBERT: Sarkar 2021, chapter 5."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel

from madstream.models.errors import MadstreamError
from madstream.models.windows import PostTokenizer
from madstream.training.batches import Batch, Row, shuffle_into_batches, tensors_of
from madstream.training.hardware import ahead
from madstream.training.recipe import Adaptation
from madstream.training.trainer import fit

_CHOSEN, _MASKED, _SWAPPED = 0.15, 0.8, 0.1
_TEXTS_A_TASK = 8192


def adapt(
    encoder: PreTrainedModel,
    tokenizer: PostTokenizer,
    texts: Sequence[str],
    stage: Adaptation,
    checkpoint: Path,
) -> None:
    parts = [texts[at : at + _TEXTS_A_TASK] for at in range(0, len(texts), _TEXTS_A_TASK)]
    rows = [row for part in ahead(partial(_rows, tokenizer), parts) for row in part]
    torch.manual_seed(stage.seed)
    objective = MaskedLanguage(encoder, tokenizer, rows)
    settings = f"{encoder.name_or_path} {stage.identity()}"
    fit(objective, partial(shuffle_into_batches, rows, stage), stage, checkpoint, settings)


def _rows(tokenizer: PostTokenizer, texts: Sequence[str]) -> list[Row]:
    return [Row(window.ids) for text in texts for window in tokenizer(text).windows]


class MaskedLanguage(nn.Module):
    """Guess 15% of the tokens, of which 80% are masked, 10% swapped and 10% left (5.5).

    The head is new, as sentence encoders have none. Its bias starts at each token's frequency, so
    that the encoder is not bent to learn that.
    """

    def __init__(self, encoder: PreTrainedModel, tokenizer: PostTokenizer, rows: Sequence[Row]):
        super().__init__()
        size, width = encoder.get_input_embeddings().get_parameter("weight").shape
        found = [tokenizer.tokenizer.token_to_id(name) for name in ("[MASK]", "<mask>")]
        if found == [None, None]:
            raise MadstreamError("the encoder has no mask token: leave `adaptation` out")
        self._mask_id: int = next(each for each in found if each is not None)
        self.encoder = encoder
        self.head = nn.Sequential(
            nn.Linear(encoder.config.hidden_size, width), nn.GELU(), nn.LayerNorm(width)
        )
        counts = torch.tensor([each for row in rows for each in row.ids]).bincount(minlength=size)
        self.bias = nn.Parameter((counts + 0.1).log())

    def forward(self, batch: Batch, device: torch.device) -> Tensor:
        inputs = tensors_of(batch, device, self.encoder.config.pad_token_id)
        ids, mask = inputs["ids"], inputs["mask"]
        corrupted, chosen = corrupt(ids, mask, self._mask_id, len(self.bias))
        hidden = self.encoder(input_ids=corrupted, attention_mask=mask).last_hidden_state
        words = self.encoder.get_input_embeddings().get_parameter("weight")
        logits = functional.linear(self.head(hidden[chosen]), words, self.bias)
        loss = functional.cross_entropy(logits.float(), ids[chosen], reduction="sum")
        return loss / chosen.sum().clamp(min=1)


def corrupt(ids: Tensor, mask: Tensor, mask_id: int, size: int) -> tuple[Tensor, Tensor]:
    """Return the corrupted ids and which were chosen; never a window's first or last token."""
    positions = torch.arange(ids.shape[1], device=ids.device)
    inside = (positions > 0) & (positions < mask.sum(1, keepdim=True) - 1)
    chosen = inside & (torch.rand(ids.shape, device=ids.device) < _CHOSEN)
    draw = torch.rand(ids.shape, device=ids.device)
    swapped = torch.where(draw < _MASKED + _SWAPPED, torch.randint_like(ids, size), ids)
    return torch.where(chosen, swapped.masked_fill(draw < _MASKED, mask_id), ids), chosen
