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
    objective = _NewHead(encoder, tokenizer, rows)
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
    fit(MaskedLanguage(model, tokenizer), epoch, stage, checkpoint, f"{name} {stage.identity()}")
    save_encoder(model, name, folder)
    checkpoint.unlink(missing_ok=True)


def _all_rows(tokenizer: PostTokenizer, texts: Sequence[str]) -> list[Row]:
    parts = [texts[at : at + _TEXTS_A_TASK] for at in range(0, len(texts), _TEXTS_A_TASK)]
    return [row for part in ahead(partial(_rows, tokenizer), parts) for row in part]


def _rows(tokenizer: PostTokenizer, texts: Sequence[str]) -> list[Row]:
    return [Row(window.ids) for text in texts for window in tokenizer(text).windows]


class MaskedLanguage(nn.Module):
    """Guess 15% of the tokens, of which 80% are masked, 10% swapped and 10% left (5.5).

    This one goes through the head that the encoder was published with.
    """

    def __init__(self, encoder: PreTrainedModel, tokenizer: PostTokenizer) -> None:
        super().__init__()
        self.encoder: Any = encoder
        self._mask_id = _mask_id(tokenizer)

    def forward(self, batch: Batch, device: torch.device) -> Tensor:
        inputs = tensors_of(batch, device, self.encoder.config.pad_token_id)
        ids, mask = inputs["ids"], inputs["mask"]
        corrupted, chosen = corrupt(ids, mask, self._mask_id, self.encoder.config.vocab_size)
        logits, wanted = self._guess(corrupted, mask, chosen).float(), ids[chosen]
        return functional.cross_entropy(logits, wanted, reduction="sum") / max(len(wanted), 1)

    def _guess(self, ids: Tensor, mask: Tensor, chosen: Tensor) -> Any:
        # Scoring the vocabulary at every position would cost more than a small encoder does.
        with self.encoder.get_output_embeddings().register_forward_pre_hook(
            lambda _, h: h[0][chosen]
        ):
            return self.encoder(input_ids=ids, attention_mask=mask).logits


class _NewHead(MaskedLanguage):
    """Its bias starts at each token's frequency, so that the encoder is not bent to learn that."""

    def __init__(self, encoder: PreTrainedModel, tokenizer: PostTokenizer, rows: Sequence[Row]):
        super().__init__(encoder, tokenizer)
        size, width = encoder.get_input_embeddings().get_parameter("weight").shape
        self.head = nn.Sequential(
            nn.Linear(encoder.config.hidden_size, width), nn.GELU(), nn.LayerNorm(width)
        )
        self.bias = nn.Parameter(_log_counts(rows, size))

    def _guess(self, ids: Tensor, mask: Tensor, chosen: Tensor) -> Any:
        hidden = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        words = self.encoder.get_input_embeddings().get_parameter("weight")
        return functional.linear(self.head(hidden[chosen]), words, self.bias)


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
