"""File format detection by suffix and content signature, and the list of unsupported formats."""

import re
from collections.abc import Callable
from pathlib import Path

from desktop_app.files.archives import ARCHIVE_SUFFIX
from desktop_app.files.formats import gexf, gml, graphml, json_graph, lists, pajek
from desktop_app.files.formats.parsed_graph import ParsedGraph
from desktop_app.files.import_options import ImportOptions
from desktop_app.files.streams import get_suffix, open_bytes, reject_pipe
from desktop_app.model.core.errors import InputError

_GRAPH_READERS: dict[str, Callable[[Path, ImportOptions], ParsedGraph]] = {
    # An XML file declares its own encoding and direction.
    ".graphml": lambda path, _: graphml.read_graphml(path),
    ".gexf": lambda path, _: gexf.read_gexf(path),
    ".gml": gml.read_gml,
    ".net": pajek.read_pajek,
    ".paj": pajek.read_pajek,
    ".json": json_graph.read_json_graph,
    ".cyjs": json_graph.read_json_graph,
    ".adjlist": lists.read_adjacency_list,
    ".edgelist with attributes": lists.read_edge_list,
}
GRAPH_FORMATS = frozenset(_GRAPH_READERS)
MATRIX_MARKET = ".mtx"
NON_TABULAR_FORMATS = GRAPH_FORMATS | {MATRIX_MARKET}
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".edges", ".edgelist", *WORKBOOK_SUFFIXES, ".parquet")
GRAPH_SUFFIXES = tuple(sorted(suffix for suffix in NON_TABULAR_FORMATS if " " not in suffix))
# For file dialogs. A file with any other suffix is still tried, by its content.
READABLE_SUFFIXES = (*TABLE_SUFFIXES, *GRAPH_SUFFIXES, ".lst", ".gz", ARCHIVE_SUFFIX)
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_ZIP_SIGNATURE = b"PK\x03\x04"
_SIGNATURES = {
    rb"%+MatrixMarket": MATRIX_MARKET,
    rb"(<\?.*\?>\s*)?<graphml": ".graphml",
    rb"(<\?.*\?>\s*)?<gexf": ".gexf",
    rb"\*(vertices|network|partition)\s": ".net",
    rb"(#.*\n)*[^,;{\n]+[ \t]\{('.*)?\}\r?$": ".edgelist with attributes",
    rb"dl(\r?$|[ ,]+n\w* ?=)": ".dl",
    rb"nodedef>": ".gdf",
    rb"(strict )?(di)?graph\b[^,;\n]*\{": ".dot",
    rb'\{\s*"|\[\s*[{\[]': ".json",
    rb"<\?xml|<!doctype|<html": ".xml",
}
_UNSUPPORTED_FORMATS = {
    "a UCINET file": ".dl .##h .##d .vna",
    "a GDF file": ".gdf",
    "a Graphviz file": ".dot .gv",
    "JSON Lines or CX": ".jsonl .ndjson .cx .cx2",
    "XML or HTML": ".xml .xgmml .html",
    "a Gephi or Cytoscape project": ".gephi .cys",
    "a SIF, TGF or LGL file": ".sif .tgf .lgl",
    "a Numbers spreadsheet": ".numbers",
    "a statistics program's own file": ".rds .rda .rdata .sav .dta .sas7bdat .mat",
    "a Python or Arrow file": ".pkl .pickle .gpickle .npy .npz .h5 .feather .arrow",
    "a database": ".db .sqlite .mdb .accdb .duckdb",
    "an archive other than zip": ".7z .rar .tar .tgz .bz2 .xz .zst",
    "a document": ".pdf .docx .pptx",
}


def detect_format(path: Path) -> str:
    """Return the canonical suffix of the file's format; raise `InputError` if it is unsupported."""
    reject_pipe(path)
    suffix = get_suffix(path)
    if path.is_dir() or suffix in (*GRAPH_FORMATS, ".parquet", ".xlsx", ".xlsm"):
        return suffix
    if suffix == ARCHIVE_SUFFIX:
        raise InputError(f"this is a zip archive. Name one file in it, as in {path.name}/FILE.csv, or unpack it.")
    with open_bytes(path) as stream:
        first_bytes = stream.read(2_000).removeprefix(b"\xef\xbb\xbf").lstrip()
    if first_bytes.startswith(_OLE_SIGNATURE):
        return ".xls"
    if suffix in WORKBOOK_SUFFIXES:
        if first_bytes.startswith(_ZIP_SIGNATURE):
            return suffix
        # Reporting tools give the suffix .xls to delimited text and HTML.
        suffix = ".txt"
    flags = re.IGNORECASE | re.MULTILINE
    suffix = next(
        (format_suffix for signature, format_suffix in _SIGNATURES.items() if re.match(signature, first_bytes, flags)),
        suffix,
    )
    for description, suffixes in _UNSUPPORTED_FORMATS.items():
        if suffix in suffixes.split():
            raise InputError(
                f"this is {description}, which Churnscope does not read. "
                "Unpack or export it as CSV, xlsx, Parquet or GraphML."
            )
    return suffix


def read_graph(path: Path, options: ImportOptions) -> ParsedGraph:
    """Read the file `path`, whose format must be one of `GRAPH_FORMATS`."""
    return _GRAPH_READERS[detect_format(path)](path, options)
