"""Made-up events in the shape of each preset's platform, with the fields that real ones have."""

import json
from collections.abc import Callable
from typing import Any, Literal

Step = Literal["create", "edit", "delete", "other"]
Document = dict[str, Any]

_TIME = 1_800_000_000
_SECONDS_LATER = {"create": 0, "edit": 60, "delete": 120, "other": 0}
_CID = "bafyreihq4mz2lk3v6w5yq7n2c6t4u3xj5r7d2p6s4f3g5h7a2b6e4k3m5i"


def plain(step: Step, number: int, text: str, author: str = "ann") -> Document:
    if step == "delete":
        return {"id": number, "deleted": True}
    return {"id": number, "text": text, "author": author} | (
        {"edited": True} if step == "edit" else {}
    )


def jetstream(step: Step, number: int, text: str, author: str = "ann") -> Document:
    collection = "app.bsky.feed.like" if step == "other" else "app.bsky.feed.post"
    root = {"cid": _CID, "uri": "at://did:plc:bob/app.bsky.feed.post/3root"}
    record: Document = {"$type": collection, "createdAt": "2027-01-15T08:00:00.000Z"}
    if step == "other":
        record["subject"] = root
    else:
        record |= {"langs": ["en"], "reply": {"parent": root, "root": root}, "text": text}
    operation = {"edit": "update", "delete": "delete"}.get(step, "create")
    commit: Document = {"rev": "3m2kq7vx4ts2c", "operation": operation, "collection": collection}
    commit |= {"rkey": f"3k{number}"} | (
        {} if step == "delete" else {"record": record, "cid": _CID}
    )
    time = (_TIME + _SECONDS_LATER[step]) * 10**6
    return {"did": f"did:plc:{author}", "time_us": time, "kind": "commit", "commit": commit}


def mastodon(step: Step, number: int, text: str, author: str = "ann") -> Document:
    """An event of the streaming API, whose payload is JSON inside a string."""
    event = {"create": "update", "edit": "status.update", "other": "notification"}.get(step, step)
    site, when = "https://social.example", "2027-01-15T08:00:00.000Z"
    account: Document = {"id": author, "username": author, "acct": author, "display_name": author}
    account |= dict.fromkeys(("locked", "bot", "discoverable", "group"), False)
    account |= {"created_at": when, "note": "<p>Gardens and old trains.</p>", "url": f"{site}/@a"}
    for name in ("avatar", "avatar_static", "header", "header_static"):
        account[name] = f"{site}/system/accounts/{name}/000/104/217/original/5e1c09a7d3b2f684.png"
    account |= {"followers_count": 37, "following_count": 41, "statuses_count": 1844, "fields": []}
    payload: Document = {"id": str(number), "created_at": when, "account": account}
    if step == "other":
        payload["type"] = "follow"
    else:
        mention = f'<span class="h-card"><a href="{site}/@bob" class="u-url mention">@<span>bob'
        payload |= {
            "content": f"<p>{mention}</span></a></span> {text}</p>",
            "in_reply_to_id": "7",
            "in_reply_to_account_id": "bob",
            "spoiler_text": "",
            "visibility": "public",
            "language": "en",
            "edited_at": (step == "edit" and when) or None,
            **dict.fromkeys(("uri", "url"), f"{site}/users/{author}/statuses/{number}"),
            **dict.fromkeys(("replies_count", "reblogs_count", "favourites_count"), 0),
            **dict.fromkeys(("reblog", "card", "poll")),
            "media_attachments": [],
            "tags": [],
            "emojis": [],
            "sensitive": False,
            "mentions": [{"id": "bob", "username": "bob", "url": f"{site}/@bob", "acct": "bob"}],
        }
    written = str(number) if step == "delete" else json.dumps(payload, separators=(",", ":"))
    return {"stream": ["public"], "event": event, "payload": written}


def reddit(step: Step, number: int, text: str, author: str = "ann") -> Document:
    if step == "other":
        return {"kind": "more", "data": {"count": 2, "name": "t1_x", "children": ["x", "y"]}}
    data: Document = {"id": str(number), "name": f"t1_{number}", "author": author, "body": text}
    data |= {"body_html": f'&lt;div class="md"&gt;&lt;p&gt;{text}&lt;/p&gt;&lt;/div&gt;'}
    data |= {"subreddit": "trains", "subreddit_id": "t5_2qh1i", "link_id": "t3_root"}
    data |= {"parent_id": "t1_p", "permalink": f"/r/trains/comments/root/a_title/{number}/"}
    data |= {"created_utc": float(_TIME), "edited": step == "edit" and float(_TIME + 60)}
    data |= dict.fromkeys(("score", "ups", "downs", "gilded", "controversiality"), 0)
    data |= dict.fromkeys(("stickied", "locked", "archived", "is_submitter", "collapsed"), False)
    data |= dict.fromkeys(("distinguished", "author_flair_text", "removal_reason", "likes"))
    if step == "delete":
        data |= {"author": "[deleted]", "body": "[deleted]", "edited": float(_TIME + 60)}
    return {"kind": "t1", "data": data}


def debezium(step: Step, number: int, text: str, author: str = "ann") -> Document:
    time = (_TIME + _SECONDS_LATER[step]) * 1000
    source = {"version": "3.1.0.Final", "connector": "postgresql", "name": "site", "ts_ms": time}
    source |= {"snapshot": "false", "db": "site", "schema": "public", "table": "posts"}
    row = {"id": number, "text": text, "author": author, "email": f"{author}@example.org"}
    return {
        "before": {"id": number} if step == "delete" else None,
        "after": row if step in ("create", "edit") else None,
        "source": source | {"txId": 771, "lsn": 24023128, "xmin": None},
        "op": {"create": "c", "edit": "u", "delete": "d", "other": "t"}[step],
        "ts_ms": time + 40,
    }


PLATFORMS: dict[str, Callable[..., Document]] = {
    make.__name__: make for make in (jetstream, mastodon, reddit, debezium)
}
