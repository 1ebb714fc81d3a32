"""Choose the prefix of a file to elaborate once and reuse, because its earlier versions started with it too."""

import re
import threading
from bisect import bisect_left
from collections import OrderedDict, deque

# The start of a line on which a declaration begins. A wrong guess only costs time: Lean decides what it reuses.
_DECLARATION_START = re.compile(
    r"^(?:/--|@\[|(?:private |protected |noncomputable )*(?:theorem|lemma|def|example)\b)", re.M
)
_MIN_ELABORATION_SECONDS = 0.15  # for a whole file; below it, another process saves no time
_MIN_ADDED_LENGTH = 200  # characters that a new prefix has to add to the longest existing one
_HISTORY_SIZE = 16
_MAX_FILES = 64


class PrefixPlanner:
    def __init__(self) -> None:
        self._histories: OrderedDict[str, deque[str]] = OrderedDict()
        self._lock = threading.Lock()

    def record_file_version(self, file_key: str, text: str, seconds: float) -> None:
        if seconds >= _MIN_ELABORATION_SECONDS:
            with self._lock:
                self._histories.setdefault(file_key, deque(maxlen=_HISTORY_SIZE)).append(text)
                self._histories.move_to_end(file_key)
                if len(self._histories) > _MAX_FILES:
                    self._histories.popitem(last=False)

    def has_recorded_version(self, file_key: str) -> bool:
        return file_key in self._histories

    def choose_prefix(self, file_key: str, text: str, existing_prefixes: list[str]) -> str:
        """Return the prefix of `text` to resume from: one of `existing_prefixes`, a new one, or "" for none."""
        longest_prefix = max(filter(text.startswith, existing_prefixes), key=len, default="")
        with self._lock:
            earlier_texts = list(self._histories.get(file_key, ()))
        shared_length = max(
            (_get_common_prefix_length(text, earlier_text) for earlier_text in earlier_texts), default=0
        )
        declaration_offsets = [match.start() for match in _DECLARATION_START.finditer(text, 0, shared_length)]
        is_worthwhile = (
            len(declaration_offsets) > 1
            and declaration_offsets[-1] - max(len(longest_prefix), declaration_offsets[0]) >= _MIN_ADDED_LENGTH
        )
        return text[: declaration_offsets[-1]] if is_worthwhile else longest_prefix


def _get_common_prefix_length(first: str, second: str) -> int:
    return bisect_left(range(len(first)), True, key=lambda index: not second.startswith(first[: index + 1]))
