"""Holds the streams of the blocks that are resident or about to be, in pages that are reused."""

from des_sim.engines.gpu.streams.spilling import MOST_HELD_BYTES, SpillingWords
from des_sim.engines.gpu.streams.words import END
from des_sim.events.jit import Record, Records, inline, jit, record
from des_sim.events.span import INT, SPAN, Growable, items

MAX_BLOCK_WARPS = 32
PAGE_WORDS = 256  # Enough for any one instruction with its lines.
NONE = 0  # Page 0 and block 0 are never handed out.

# `note` is for whoever writes the stream.
WARP_STREAM = record(start="i8", end="i8", page_end="i8", note="i8")
BLOCK_STREAMS = record(next="i8", newest_page="i8", warps=(WARP_STREAM, MAX_BLOCK_WARPS))

POOL = record(
    words=SPAN,
    page_links=SPAN,  # To the page before in a block's list, or to the next free page.
    blocks=SPAN,
    free_page="i8",
    fresh_page="i8",  # The first that has never been used.
    free_block="i8",
    fresh_block="i8",
    first_ready="i8",  # Blocks that are complete, in the order of dispatch.
    last_ready="i8",
    pages_taken="i8",
)


class PoolArrays:
    """Sets up a POOL record, and owns its arrays."""

    def __init__(self, pool: Records) -> None:
        self._pool = pool
        self._page_links = Growable(pool, "page_links", INT, 256)
        self._words = SpillingWords(pool, "words", 256 * PAGE_WORDS)
        self._trimmed_pages = 0
        self._blocks = Growable(pool, "blocks", BLOCK_STREAMS, 64)
        self._words.array[0] = END
        pool["fresh_page"] = pool["fresh_block"] = 1

    def make_room(self) -> None:
        pages = int(self._pool["fresh_page"][0]) + 1
        self._page_links.reserve(pages)
        self._words.reserve(len(self._page_links.array) * PAGE_WORDS)
        self._blocks.reserve(int(self._pool["fresh_block"][0]) + 1)
        written_pages = int(self._pool["pages_taken"][0]) - self._trimmed_pages
        if written_pages * PAGE_WORDS * INT.itemsize > MOST_HELD_BYTES // 2:
            self.trim()

    def trim(self) -> None:
        self._trimmed_pages = int(self._pool["pages_taken"][0])
        self._words.trim()


@inline
def has_room(pool: Record) -> bool:
    """Whether there is room for one more block and one more instruction."""
    page = pool["free_page"] != NONE or pool["fresh_page"] < pool["page_links"]["length"]
    block = pool["free_block"] != NONE or pool["fresh_block"] < pool["blocks"]["length"]
    return bool(page and block)


@inline
def block_at(pool: Record, handle: int) -> Record:
    return items(pool["blocks"], BLOCK_STREAMS)[handle]


@jit
def new_block(pool: Record) -> int:
    """Return the handle of a block whose warps have no instructions yet."""
    handle = int(pool["free_block"])
    if handle == NONE:
        handle = pool["fresh_block"]
        pool["fresh_block"] += 1
    block = block_at(pool, handle)
    pool["free_block"] = block["next"]
    block["next"] = block["newest_page"] = NONE
    for number in range(MAX_BLOCK_WARPS):
        warp = block["warps"][number]
        warp["start"] = warp["end"] = warp["page_end"] = warp["note"] = 0
    return handle


@inline
def take_over_page(warp: Record, finished: Record) -> None:
    """Let an empty warp use the rest of the page of one that will get no more instructions."""
    warp["end"] = finished["end"] + 1
    warp["page_end"] = finished["page_end"]


@inline
def extend(pool: Record, block: Record, warp: Record, count: int) -> int:
    """Return the position of `count` new words at the end of a warp's stream."""
    stream, position = items(pool["words"], INT), int(warp["end"])
    if position + count >= warp["page_end"]:
        position = _take_page(pool, block) * PAGE_WORDS
        warp["page_end"] = position + PAGE_WORDS
        if warp["start"]:
            stream[warp["end"]] = ~position
    if not warp["start"]:
        warp["start"] = position
    warp["end"] = position + count
    stream[warp["end"]] = END
    return position


@jit
def _take_page(pool: Record, block: Record) -> int:
    links, page = items(pool["page_links"], INT), int(pool["free_page"])
    if page == NONE:
        page = pool["fresh_page"]
        pool["fresh_page"] += 1
    pool["free_page"] = links[page]
    links[page] = block["newest_page"]
    block["newest_page"] = page
    pool["pages_taken"] += 1
    return page


@inline
def make_ready(pool: Record, handle: int) -> None:
    if pool["first_ready"] == NONE:
        pool["first_ready"] = handle
    else:
        block_at(pool, pool["last_ready"])["next"] = handle
    pool["last_ready"] = handle


@inline
def take_ready(pool: Record) -> int:
    handle = int(pool["first_ready"])
    pool["first_ready"] = block_at(pool, handle)["next"]
    return handle


@inline
def release(pool: Record, handle: int) -> None:
    links, block = items(pool["page_links"], INT), block_at(pool, handle)
    page = block["newest_page"]
    while page != NONE:
        before = links[page]
        links[page] = pool["free_page"]
        pool["free_page"] = page
        page = before
    block["next"] = pool["free_block"]
    pool["free_block"] = handle
