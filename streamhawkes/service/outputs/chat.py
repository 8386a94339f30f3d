"""The body that each chat service asks for. In all of them, users' words stay text and notify nobody."""

import html
import re
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]
Body = Callable[[Json, list[str]], Json]  # from an alert and its lines

_LINK_TEXT = "Open the story"
_DISCORD_LENGTH = 2000
_DISCORD_NO_PREVIEWS = 4  # the flag SUPPRESS_EMBEDS


def _json(alert: Json, lines: list[str]) -> Json:
    """The alert itself, with a `text` for Slack and its like. Mattermost takes even a bare `@here` for a mention."""
    text = html.escape("\n".join(lines), quote=False).replace("@", "@\N{ZERO WIDTH SPACE}")
    link = f"\n{alert['link']}" if "link" in alert else ""
    return {"text": text + link, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False} | alert


def _discord(alert: Json, lines: list[str]) -> Json:
    """Its content is Markdown. No line starts with users' words, so a heading or a list needs no escape."""
    link = f"\n<{alert['link']}>" if "link" in alert else ""
    text = re.sub(r"[\\*_~`|<\[\]]", r"\\\g<0>", "\n".join(lines))
    room = 2 * (_DISCORD_LENGTH - len(link))  # an emoji may count as two
    cut = text.encode("utf-16-le")[:room].decode("utf-16-le", "ignore")
    return {"content": cut + link, "allowed_mentions": {"parse": []}, "flags": _DISCORD_NO_PREVIEWS}


def _google_chat(alert: Json, lines: list[str]) -> Json:
    """A card, whose text is HTML. A plain message has no way to escape its markup, or `<users/all>`."""
    headline, *details = (html.escape(line, quote=False) for line in lines)
    widgets: list[Json] = [{"textParagraph": {"text": "<br>".join([f"<b>{headline}</b>", *details])}}]
    if "link" in alert:
        button = {"text": _LINK_TEXT, "onClick": {"openLink": {"url": alert["link"]}}}
        widgets.append({"buttonList": {"buttons": [button]}})
    return {"fallbackText": lines[0], "cardsV2": [{"cardId": "alert", "card": {"sections": [{"widgets": widgets}]}}]}


def _teams(alert: Json, lines: list[str]) -> Json:
    """An Adaptive Card. A `TextRun`, unlike a `TextBlock`, is not read as Markdown."""
    runs = [{"type": "TextRun", "text": line} for line in lines]
    runs[0]["weight"] = "bolder"
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [{"type": "RichTextBlock", "inlines": [run]} for run in runs],
        "actions": [{"type": "Action.OpenUrl", "title": _LINK_TEXT, "url": alert["link"]}] if "link" in alert else [],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
    return {"type": "message", "attachments": [attachment]}


BODIES: dict[str, Body] = {"json": _json, "discord": _discord, "googlechat": _google_chat, "teams": _teams}
_ADDRESSES = {  # the host and the path
    "discord": r"(\w+\.)?discord(app)?\.com/api/(v\d+/)?webhooks/[^/]+/[^/]+/?",  # with /slack it takes Slack's body
    "googlechat": r"chat\.googleapis\.com/.*",
    "teams": r"[^/]+\.(webhook\.office\.com|logic\.azure\.(com|us)|api\.powerplatform\.com)/.*",
}


def service_at(host: str, path: str) -> str:
    """A key of `BODIES`."""
    return next((name for name, pattern in _ADDRESSES.items() if re.fullmatch(pattern, host + path)), "json")
