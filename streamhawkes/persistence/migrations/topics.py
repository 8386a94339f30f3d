"""The online topic model. Format 2 has a count for each word in each topic; format 3 keeps a word's seven largest."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes._numba.hashing import hash_strings

Tree = dict[str, Any]

POSTINGS = 7
TOP_WORDS = 24
TOP_ROOM = 40
HISTORY = 8
OLD_HISTORY = 16
EXAMPLES = 3
QUERIES = 16_384
RECENT_MEMORY = 750.0
SAME_CLOCK = ("next_id", "latest", "now", "gap", "users", "watched", "unprompted", "taste_prior", "branching")


def to_3(model: Tree) -> None:
    """Every topic with an id stays listed under it. Candidates without one are dropped."""
    clock = model["clock"][0]
    slots = model["slots"]
    old_slots = np.flatnonzero(slots["id"] >= 0)
    old_slots = old_slots[np.argsort(slots["id"][old_slots])]
    own = {name: column[old_slots] for name, column in slots.items()}
    records = model["words"]["columns"]["records"]
    is_valid = records["seen"][:, None] >= own["born"]
    uses = model["words"]["columns"]["counts"][:, old_slots] * is_valid / np.maximum(own["gain"], 1.0).astype("f4")
    count = records["count"] / clock["corpus_gain"]
    corpus = clock["corpus"] / clock["corpus_gain"]
    topics = _topics(own, uses, count / max(corpus, 1.0), clock)

    new_clock = {name: clock[name] for name in SAME_CLOCK} | {
        "texts": clock["tick"],
        "round_ends": clock["tick"] + 64,
        "slots": len(old_slots),
        "corpus": corpus,
        "length": corpus / max(clock["tick"], 1) if corpus < 5e5 else 4.0,
        "typical_fit": -1.1,
        "recent_gain": 1.0,
        "lasting_gain": 1.0,
        "recent": topics["recent"].sum(),
        "user_texts": clock["signed"],
    }
    new = {
        "clock": {name: np.array([value]) for name, value in new_clock.items()},
        "queries": {"hash": np.zeros(QUERIES)},
        "evicted": model["words"]["evicted"] + model["users"]["evicted"],
        "merged": np.zeros((0, 2), np.int64),
        "listing": np.arange(len(old_slots)),
        "topics": topics,
        "examples": pa.nulls(EXAMPLES * len(old_slots), pa.string()),
        "words": _words(model["words"], uses, count),
        "users": _users(model["users"], slots, old_slots),
    } | {name: model[name] for name in ("shape", "delays", "horizons")}
    model.clear()
    model.update(new)


def to_4(model: Tree) -> None:
    """A topic now knows when its latest texts came. Each starts as if that were now."""
    saved = model["topics"]
    topics = saved if isinstance(saved, dict) else {name: saved[name] for name in saved.dtype.names}
    size = len(topics["id"])
    topics.pop("is_drifting", None)
    topics["is_active"] = topics.pop("added", np.zeros(size)) > 0
    model["topics"] = topics | {"time": np.full(size, model["clock"]["now"][0]), "usual_age": np.full(size, 86_400.0)}


def _topics(own: Tree, uses: Any, usual: Any, clock: Any) -> Tree:
    """The terms of the score are estimates, which a topic's next text replaces."""
    size = len(own["id"])
    top_word = np.full((size, TOP_ROOM), -1)
    top_uses = np.zeros((size, TOP_ROOM))
    norm = np.zeros(size)
    mass = np.maximum(own["mass"], 1e-3)
    for slot in range(size):
        rows = np.flatnonzero(uses[:, slot] > 0)
        chance = uses[rows, slot] / mass[slot]
        rows = rows[np.argsort(-chance * np.maximum(np.log(chance / usual[rows]), 0.05), kind="stable")[:TOP_WORDS]]
        top_word[slot, : len(rows)] = rows
        top_uses[slot, : len(rows)] = uses[rows, slot]
        norm[slot] = np.sum((uses[rows, slot] * np.maximum(-np.log(8 * usual[rows]), 0.1)) ** 2)
    novel = np.minimum(uses, 1).sum(0)
    return {
        "forward": np.arange(size),
        "id": own["id"],
        "tops": (top_word >= 0).sum(1),
        "top_word": top_word,
        "top_uses": top_uses,
        "texts": np.maximum(own["texts"], 3),
        "recent": own["lasting"] * min(clock["tick"], RECENT_MEMORY),
        "lasting": own["lasting"] * min(clock["tick"], 100 * clock["max_topics"]),
        "user_texts": own["signed"],
        "prompted": own["begotten"],
        "branching": (own["begotten"] + 20 * clock["branching"]) / (own["signed"] + 20),
        "mass": mass,
        "novel": novel,
        "norm": norm,
        "text_norms": 2.5 * np.sqrt(norm),
        "per_use": 0.6 / (novel + 2.4),
        "log_unseen": np.log((novel + 2.4) / (mass + 2.4)),
        "per_norm": 1 / np.sqrt(norm + 1e-9),
    }


def _words(old: Tree, uses: Any, count: Any) -> Tree:
    """A word is now known by the hash of its stem, without `#` or a plural `s`.

    The commonest form of a stem gets that hash. Any other keeps a row that no term leads to, so that it still names
    its topics.
    """
    names = old["columns"]["names"]
    stems = pc.replace_substring_regex(names, r"^#(.)", r"\1")
    is_plural = pc.and_(pc.greater_equal(pc.binary_length(stems), 5), pc.match_substring_regex(stems, "[^s]s$"))
    stems = pc.if_else(is_plural, pc.utf8_slice_codeunits(stems, 0, -1), stems)
    hashes = hash_strings(stems)
    order = np.argsort(-count, kind="stable")
    is_other_form = np.ones(len(hashes), bool)
    is_other_form[order[np.unique(hashes[order], return_index=True)[1]]] = False
    hashes[is_other_form] = ~old["keys"][is_other_form]

    padded = np.pad(uses, ((0, 0), (0, POSTINGS)))
    slot = np.argsort(-padded, kind="stable")[:, :POSTINGS]
    kept = np.take_along_axis(padded, slot, 1)
    records = {
        "count": count,
        "size": (kept > 0).sum(1),
        "length": pc.binary_length(stems).to_numpy(),
        "form": old["keys"].astype(np.uint8),
        "votes": np.minimum(count, 100),
        "slot": slot,
        "uses": kept,
    }
    return {"hashes": hashes, "records": records, "names": names}


def _users(old: Tree, slots: Tree, old_slots: Any) -> Tree:
    """The newest 8 of each user's 16 texts."""
    users = old["columns"]["records"]
    newest = users["texts"][:, None] - 1
    text = newest - (newest - np.arange(HISTORY)) % HISTORY  # the number of the text in each place of the new ring
    rings = {
        name: np.take_along_axis(users[name], text % OLD_HISTORY, 1) for name in ("age", "sure", "unprompted", "slot")
    }
    new_slot = np.full(len(slots["id"]), -1)
    new_slot[old_slots] = np.arange(len(old_slots))
    rings["slot"] = np.where(slots["born"][rings["slot"]] <= users["seen"][:, None], new_slot[rings["slot"]], -1)
    return {"hashes": old["keys"], "records": rings | {name: users[name] for name in ("seen", "texts", "time")}}
