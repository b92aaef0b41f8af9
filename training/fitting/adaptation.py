"""Masked-language adaptation, as for fBERT: Sarkar 2021, chapter 5."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModelForMaskedLM, AutoTokenizer, PreTrainedModel

from madstream.messages.errors import MadstreamError
from madstream.models.text.preparation import Preparation
from madstream.models.text.windows import PostTokenizer, Windowing
from madstream.training.fitting.batches import Batch, Row, shuffle_into_batches, tensors_of
from madstream.training.fitting.encoders import choose_attention, pretrained, room_in, save_encoder
from madstream.training.fitting.hardware import ahead
from madstream.training.fitting.trainer import fit
from madstream.training.recipe import Adaptation, Schedule

_CHOSEN, _MASKED, _SWAPPED = 0.15, 0.8, 0.1
_TEXTS_A_TASK = 8192
_LONGEST_WINDOW = 510


def adapt(
    encoder: PreTrainedModel,
    tokenizer: PostTokenizer,
    texts: Sequence[str],
    stage: Adaptation,
    checkpoint: Path,
) -> None:
    rows = _all_rows(tokenizer, texts)
    torch.manual_seed(stage.seed)
    objective = MaskedLanguage(encoder, tokenizer, rows)
    settings = f"{encoder.name_or_path} {stage.identity()}"
    fit(objective, partial(shuffle_into_batches, rows, stage), stage, checkpoint, settings)


def retrain(name: str, texts: Sequence[str], stage: Schedule, folder: Path) -> None:
    """Go on with an encoder's own masked-language training, and write a Hugging Face folder."""
    torch.manual_seed(stage.seed)
    model, loaded = pretrained(
        AutoModelForMaskedLM, name, dtype=torch.float32, output_loading_info=True
    )
    choose_attention(model)
    windowing = Windowing(size=room_in(model, _LONGEST_WINDOW), overlap=0)
    words = pretrained(AutoTokenizer, name).backend_tokenizer
    tokenizer = PostTokenizer(words, Preparation(), windowing)
    rows = _all_rows(tokenizer, texts)
    bias = model.get_output_embeddings().bias
    if bias is not None and loaded["missing_keys"]:  # a sentence encoder comes with no head
        bias.data = _log_counts(rows, len(bias))
    checkpoint = folder.with_name(f"{folder.name}.pt")
    epoch = partial(shuffle_into_batches, rows, stage)
    fit(_OwnHead(model, tokenizer), epoch, stage, checkpoint, f"{name} {stage.identity()}")
    save_encoder(model, name, folder)
    checkpoint.unlink(missing_ok=True)


def _all_rows(tokenizer: PostTokenizer, texts: Sequence[str]) -> list[Row]:
    parts = [texts[at : at + _TEXTS_A_TASK] for at in range(0, len(texts), _TEXTS_A_TASK)]
    return [row for part in ahead(partial(_rows, tokenizer), parts) for row in part]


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
        self._mask_id = _mask_id(tokenizer)
        self.encoder = encoder
        self.head = nn.Sequential(
            nn.Linear(encoder.config.hidden_size, width), nn.GELU(), nn.LayerNorm(width)
        )
        self.bias = nn.Parameter(_log_counts(rows, size))

    def forward(self, batch: Batch, device: torch.device) -> Tensor:
        inputs = tensors_of(batch, device, self.encoder.config.pad_token_id)
        ids, mask = inputs["ids"], inputs["mask"]
        corrupted, chosen = corrupt(ids, mask, self._mask_id, len(self.bias))
        hidden = self.encoder(input_ids=corrupted, attention_mask=mask).last_hidden_state
        words = self.encoder.get_input_embeddings().get_parameter("weight")
        return _loss(functional.linear(self.head(hidden[chosen]), words, self.bias), ids[chosen])


class _OwnHead(nn.Module):
    """The same task, through the head that the encoder was published with."""

    def __init__(self, model: PreTrainedModel, tokenizer: PostTokenizer) -> None:
        super().__init__()
        self.encoder = model
        self._mask_id = _mask_id(tokenizer)

    def forward(self, batch: Batch, device: torch.device) -> Tensor:
        model: Any = self.encoder
        inputs = tensors_of(batch, device, model.config.pad_token_id)
        ids, mask = inputs["ids"], inputs["mask"]
        corrupted, chosen = corrupt(ids, mask, self._mask_id, model.config.vocab_size)
        # Scoring the vocabulary at every position would cost more than a small encoder does.
        with model.get_output_embeddings().register_forward_pre_hook(lambda _, h: h[0][chosen]):
            return _loss(model(input_ids=corrupted, attention_mask=mask).logits, ids[chosen])


def _loss(logits: Tensor, ids: Tensor) -> Tensor:
    return functional.cross_entropy(logits.float(), ids, reduction="sum") / max(len(ids), 1)


def _mask_id(tokenizer: PostTokenizer) -> int:
    for name in ("[MASK]", "<mask>"):
        if (found := tokenizer.tokenizer.token_to_id(name)) is not None:
            return int(found)
    raise MadstreamError("the encoder has no mask token: leave `adaptation` and `retraining` out")


def _log_counts(rows: Sequence[Row], size: int) -> Tensor:
    counts = torch.tensor([each for row in rows for each in row.ids]).bincount(minlength=size)
    return (counts + 0.1).log()


def corrupt(ids: Tensor, mask: Tensor, mask_id: int, size: int) -> tuple[Tensor, Tensor]:
    """Return the corrupted ids and which were chosen; never a window's first or last token."""
    positions = torch.arange(ids.shape[1], device=ids.device)
    inside = (positions > 0) & (positions < mask.sum(1, keepdim=True) - 1)
    chosen = inside & (torch.rand(ids.shape, device=ids.device) < _CHOSEN)
    draw = torch.rand(ids.shape, device=ids.device)
    swapped = torch.where(draw < _MASKED + _SWAPPED, torch.randint_like(ids, size), ids)
    return torch.where(chosen, swapped.masked_fill(draw < _MASKED, mask_id), ids), chosen
