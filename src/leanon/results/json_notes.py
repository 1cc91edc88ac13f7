"""Notes in JSON: their texts under "notes", and what else is known under "note_details"."""

from collections.abc import Sequence

from leanon.notes import Note, Remedy, as_note
from leanon.results.json_format import Record, entries, entry
from leanon.results.json_values import read_value, write_value


def write_notes(notes: Sequence[str]) -> Record:
    return {"notes": list(notes), "note_details": [_details(as_note(note)) for note in notes]}


def read_notes(record: Record) -> tuple[Note, ...]:
    texts = entries(record, "notes", str)
    if "note_details" not in record:  # as in the files of release 0.1.0
        return tuple(map(Note, texts))
    details = entries(record, "note_details", dict)
    if len(details) != len(texts):
        raise ValueError("'note_details' needs an entry for each note")
    return tuple(map(_note, texts, details))


def _details(note: Note) -> Record:
    remedy = None
    if note.remedy is not None:
        parts = [part if isinstance(part, str) else list(part) for part in note.remedy.parts]
        remedy = {"parts": write_value(parts), "needs_python": note.remedy.needs_python}
    features = write_value(list(note.features))
    details = {"code": note.code, "features": features, "finding": note.finding, "remedy": remedy}
    return details if note.meaning is None else details | {"meaning": note.meaning}


def _note(text: str, details: Record) -> Note:
    code, features = entry(details, "code", str), read_value(entry(details, "features", list))
    finding, remedy = entry(details, "finding", str), None
    if saved := entry(details, "remedy", dict, None):
        parts = read_value(entry(saved, "parts", list))
        needs_python = entry(saved, "needs_python", bool)
        settings = (part if isinstance(part, str) else tuple(part) for part in parts)
        remedy = Remedy(*settings, needs_python=needs_python)
    meaning = entry(details, "meaning", str) if "meaning" in details else None
    note = Note(finding, remedy, code=code, features=features, meaning=meaning)
    if note == text:
        return note
    # A setting held an object that came back in another form. The saved words are what counts.
    if remedy is not None and text.startswith(f"{finding} "):
        words = Remedy(text.removeprefix(f"{finding} "), needs_python=remedy.needs_python)
        return note._with_remedy(words)
    return Note(text, **note._keywords())
