"""GML, GraphML and Matrix Market files."""

from __future__ import annotations

import html
import io
import re
import tempfile
import warnings
from pathlib import Path

from finitum import InputError
from finitum.context import importing
from finitum.tables import read_text
from finitum_networks.graphs.listing import Listing
from finitum_networks.graphs.objects import dense_listing, igraph_listing, sparse_listing

SUFFIXES = {".gml": "gml", ".graphml": "graphml", ".xml": "graphml", ".mtx": "matrix-market"}


def file_listing(path: Path, file_format: str, encoding: str | None) -> Listing:
    """Read a file in one of the formats of `SUFFIXES`."""
    text = read_text(path, encoding).lstrip()
    if file_format == "matrix-market":
        return _matrix_market(path.name, text)
    with importing():
        import igraph

    if file_format == "gml":
        text = re.sub(r"&#?\w+;", _decoded, text)
    # igraph reads only real files. The copy is UTF-8, whatever an XML declaration said.
    with tempfile.TemporaryFile() as copy, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of nested attributes, such as a drawing's.
        copy.write(re.sub(r"\A<\?xml.*?\?>", "", text).encode())
        copy.seek(0)
        try:
            graph = igraph.Graph.Read(copy, format=file_format)
        except igraph.InternalError as error:
            reason = re.sub(r"^Error at \S+ | -- .*$", "", str(error).strip(), flags=re.DOTALL)
            raise InputError(f"{path.name} is not valid {file_format}: {reason.strip()}") from None
    namings = ("name", "label", "id") if file_format == "gml" else ("name", "id", "label")
    return igraph_listing(path.name, graph, namings)


def _decoded(entity: re.Match[str]) -> str:
    """GML spells accented letters as entities, of which igraph knows only the basic ones."""
    return html.unescape(entity[0]).replace("&", "&amp;").replace('"', "&quot;")


def _matrix_market(origin: str, text: str) -> Listing:
    with importing():
        from scipy.io import mminfo, mmread

    content = text.encode()
    try:
        rows, columns, entries, layout, *_ = mminfo(io.BytesIO(content))
        # scipy trusts the header: it sets memory aside for it, and crashes on some shapes.
        if not 0 < rows == columns:
            raise ValueError(f"an adjacency matrix is square, not {rows} by {columns}")
        if (rows * columns // 2 if layout == "array" else entries) > len(content):
            raise ValueError("its header announces more entries than it holds")
        matrix = mmread(io.BytesIO(content), spmatrix=False)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{origin} is not a valid Matrix Market file: {error}") from None
    return (sparse_listing if hasattr(matrix, "tocoo") else dense_listing)(origin, matrix, first=1)
