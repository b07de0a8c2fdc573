"""Polls, places, contacts and the like, as text."""

from collections.abc import Callable, Iterator

from channels.messages import Attachment
from channels.telegram.text import Json, button_target, name_of, text_field, utc

Lines = Iterator[str]


def card(name: str, *lines: str) -> Attachment:
    return Attachment("card", name, text="\n".join(filter(None, lines)))


def _location(place: Json) -> Lines:
    accuracy = f" ± {place['horizontal_accuracy']:g} m" if "horizontal_accuracy" in place else ""
    yield f"{place['latitude']:.6f}, {place['longitude']:.6f}{accuracy}" + " (live)" * ("live_period" in place)


def _venue(venue: Json) -> Lines:
    yield from (venue["title"], venue["address"], *_location(venue["location"]))


def _contact(contact: Json) -> Lines:
    yield from (name_of(contact), contact["phone_number"], contact.get("vcard", ""))


def _dice(dice: Json) -> Lines:
    yield f"{dice['emoji']} {dice['value']}"


def _poll(poll: Json) -> Lines:
    yield text_field(poll, "question") + " (closed)" * poll.get("is_closed", False)
    yield text_field(poll, "description")
    correct = poll.get("correct_option_ids") or [poll.get("correct_option_id")]
    for number, option in enumerate(poll["options"]):
        votes = f" (votes: {option['voter_count']})" if poll.get("total_voter_count") else ""
        yield f"{'✓' if number in correct else '•'} {text_field(option, 'text')}{votes}"
    yield text_field(poll, "explanation")


def _checklist(checklist: Json) -> Lines:
    yield text_field(checklist, "title")
    for task in checklist["tasks"]:
        doer = task.get("completed_by_user") or task.get("completed_by_chat")
        box = "☑" if doer or task.get("completion_date") else "☐"
        yield f"{box} {text_field(task, 'text')}" + (f" ({name_of(doer)})" if doer else "")


def _game(game: Json) -> Lines:
    yield from (game["title"], game["description"], text_field(game, "text"))


def _invoice(invoice: Json) -> Lines:
    yield from (invoice["title"], invoice["description"])
    amount, currency = invoice["total_amount"], invoice["currency"]
    # The update does not say how many decimals the currency has.
    yield f"{amount} Stars" if currency == "XTR" else f"{amount} in the smallest unit of {currency}"


def _paid_media(media: Json) -> Lines:
    yield f"{media['star_count']} Stars"


def _giveaway(giveaway: Json) -> Lines:
    yield ", ".join(map(name_of, giveaway.get("chats") or [giveaway["chat"]]))
    yield giveaway.get("prize_description", "")
    if stars := giveaway.get("prize_star_count"):
        yield f"{stars} Stars"
    if months := giveaway.get("premium_subscription_month_count"):
        yield f"Months of Telegram Premium: {months}"
    yield f"Winners: {giveaway['winner_count']}, drawn {utc(giveaway['winners_selection_date'])}"
    yield ", ".join(map(name_of, giveaway.get("winners", ())))
    yield ", ".join(giveaway.get("country_codes", ()))


def buttons(keyboard: Json) -> Lines:
    for row in keyboard["inline_keyboard"]:
        for button in row:
            yield button["text"] + (f" ({target})" if (target := button_target(button)) else "")


# A venue also fills `location`, so the first match counts.
CARDS: dict[str, Callable[[Json], Lines]] = {
    "venue": _venue,
    "location": _location,
    "contact": _contact,
    "dice": _dice,
    "poll": _poll,
    "checklist": _checklist,
    "game": _game,
    "invoice": _invoice,
    "paid_media": _paid_media,
    "giveaway": _giveaway,
    "giveaway_winners": _giveaway,
}
