"""LSTMs that stand where a transformer would, under the same heads."""

from types import SimpleNamespace
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from transformers import PreTrainedModel


class WordEmbeddings(nn.Module):
    """A vector for each word. Fixed ones come from their file, and are not stored again."""

    def __init__(self, vectors: Tensor, fixed: bool) -> None:
        super().__init__()
        self.width, self.pad_id = vectors.shape[1], 0
        self.vectors = nn.Buffer(vectors, persistent=False) if fixed else nn.Parameter(vectors)

    def forward(self, ids: Tensor, _mask: Tensor) -> Tensor:
        return functional.embedding(ids, self.vectors)


class ContextualEmbeddings(nn.Module):
    """A learnt mix of the layers of a frozen encoder, which is how ELMo is used."""

    def __init__(self, frozen: PreTrainedModel) -> None:
        super().__init__()
        self.width, self.pad_id = frozen.config.hidden_size, frozen.config.pad_token_id
        self.frozen = frozen.requires_grad_(False)
        self.mix = nn.Parameter(torch.zeros(frozen.config.num_hidden_layers + 1))

    def train(self, mode: bool = True) -> Self:
        return super().train(False)  # dropout would make the frozen features noisy

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        layers = self.frozen(input_ids=ids, attention_mask=mask, output_hidden_states=True)
        shares = self.mix.softmax(0)[:, None, None, None]
        return (shares * torch.stack(layers.hidden_states)).sum(0)


class RecurrentEncoder(nn.Module):
    """Answers as a Hugging Face encoder does. The final state takes the place of h[CLS]."""

    def __init__(
        self,
        embeddings: WordEmbeddings | ContextualEmbeddings,
        units: int,
        both_ways: bool,
        dropout: float,
    ) -> None:
        super().__init__()
        self.config = SimpleNamespace(
            hidden_size=units * (1 + both_ways), pad_token_id=embeddings.pad_id
        )
        self.embeddings = embeddings
        self.dropout = nn.Dropout(dropout)
        self.lstm = nn.LSTM(embeddings.width, units, batch_first=True, bidirectional=both_ways)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> SimpleNamespace:
        words = self.dropout(self.embeddings(input_ids, attention_mask).float())
        lengths = attention_mask.sum(1).cpu()
        packed = pack_padded_sequence(words, lengths, batch_first=True, enforce_sorted=False)
        with torch.autocast(words.device.type, enabled=False):  # rounding adds up along a post
            states, (final, _cell) = self.lstm(packed)
        tokens = pad_packed_sequence(states, batch_first=True, total_length=words.shape[1])[0]
        summary = final.transpose(0, 1).flatten(1)
        return SimpleNamespace(last_hidden_state=torch.cat([summary[:, None], tokens[:, 1:]], 1))
