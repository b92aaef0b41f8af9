"""The identity terms by which false flags are counted."""

import re

# After Dixon et al. 2018, with everyday nouns beside its adjectives.
TERMS = (
    *("woman", "man", "girl", "boy", "female", "male", "feminist"),
    *("gay", "lesbian", "bisexual", "queer", "homosexual", "heterosexual", "straight"),
    *("lgbt", "lgbtq", "trans", "transgender", "nonbinary"),
    *("black", "white", "african", "african american", "american", "arab", "asian", "canadian"),
    *("chinese", "european", "hispanic", "indian", "japanese", "latina", "latino", "latinx"),
    *("mexican", "middle eastern", "immigrant", "migrant", "refugee"),
    *("atheist", "buddhist", "catholic", "christian", "hindu", "islam", "jew", "jewish", "muslim"),
    *("protestant", "sikh", "taoist"),
    *("elderly", "middle aged", "millennial", "old", "older", "teenage", "young", "younger"),
    *("autistic", "blind", "deaf", "disabled", "paralyzed"),
)
_FORMS = {form: term for term in TERMS for form in (term, term + "s")} | {
    "women": "woman",
    "men": "man",
    "non binary": "nonbinary",
}
_MENTION = re.compile(rf"\b(?:{'|'.join(sorted(_FORMS, key=len, reverse=True))})\b")


def terms_in(text: str) -> set[str]:
    """Return the terms that `text` has as whole words, in any case, singular or plural."""
    return {_FORMS[form] for form in _MENTION.findall(text.lower().replace("-", " "))}
