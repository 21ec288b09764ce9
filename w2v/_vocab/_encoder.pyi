from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

_T = TypeVar("_T")

def as_list(items: Iterable[_T]) -> list[_T]: ...
def token_list(tokens: Iterable[_T]) -> list[_T]: ...
def check_characters(text: str | bytes, name: str, warned: bool) -> None: ...
def encode_tokens(
    tokens: Iterable[Hashable], key_to_index: Mapping[Any, int]
) -> NDArray[np.int32]: ...

class TextEncoder:
    tag_ids: dict[Any, int]
    trailing: Mapping[str, int]
    def __init__(
        self,
        texts: Iterable[object],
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
