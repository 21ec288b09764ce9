from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

def as_list(items: Iterable) -> list: ...
def token_list(tokens: Iterable) -> list: ...
def check_characters(text: str | bytes, name: str, warned: bool) -> None: ...
def encode_tokens(tokens: Iterable, key_to_index: Mapping[Any, int]) -> NDArray[np.int32]: ...

class TextEncoder:
    tag_ids: dict[Any, int]
    trailing: Mapping[str, int]
    def __init__(
        self,
        texts: Iterable,
        word_ids: Mapping[Any, int] | None,
        *,
        tagged: bool = False,
        documents: bool = False,
        numbering: bool = False,
        after_text: Callable[[tuple], object] | None = None,
    ) -> None: ...
    def read(self, size: int) -> tuple[NDArray, NDArray, NDArray | None, NDArray | None] | None: ...
    def take_digest(self) -> int: ...
    def vocabulary(self) -> tuple[list, NDArray[np.int64]]: ...
