"""Our matrices are small, so a second BLAS thread would only spin."""

from threadpoolctl import ThreadpoolController


class OneThread:
    """A reusable context that holds BLAS to one thread. Unlike `threadpool_limits`, it is cheap to enter."""

    def __init__(self) -> None:
        self._libraries = ThreadpoolController().select(user_api="blas").lib_controllers
        self._counts: list[int] = []

    def __enter__(self) -> None:
        self._counts = [library.get_num_threads() for library in self._libraries]
        for library in self._libraries:
            library.set_num_threads(1)

    def __exit__(self, *_: object) -> None:
        for library, count in zip(self._libraries, self._counts, strict=True):
            library.set_num_threads(count)
