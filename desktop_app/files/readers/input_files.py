"""Expansion of input paths, and their classification as edge tables or the node table."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import combinations, permutations
from pathlib import Path

from desktop_app.files.archives import find_parent_archive, is_archive, list_members
from desktop_app.files.edges.matrix import is_matrix
from desktop_app.files.exported_tables import is_exported_table
from desktop_app.files.format_detection import GRAPH_SUFFIXES, NON_TABULAR_FORMATS, TABLE_SUFFIXES, detect_format
from desktop_app.files.import_options import ImportOptions
from desktop_app.files.roles.table_kind import is_keyed_by_endpoints, is_node_table
from desktop_app.files.streams import get_suffix, wrap_read_errors
from desktop_app.files.tables.table import Table, open_table
from desktop_app.files.tables.typed import is_parquet
from desktop_app.model.contact_policy import PolicyKind, classify_name, load_vocabulary, normalise_term
from desktop_app.model.core.errors import AmbiguousInputError, InputError, make_option_placeholder
from desktop_app.model.core.text import normalise_words

_MIN_DECISIVE_ROWS = 50
_DOCUMENTATION_PATTERN = r"(?i)read_?me|licen[cs]e|citation"
# Terms that mark a file name, in addition to the opt-out terms of the contact policy vocabulary.
_EXCLUSION_TERM_PATTERN = (
    r"(exclu(de[ds]?|sions?|idos|sao)|ausschluss|barred|banned|blocked|(black|block|deny|stop)lists|suppressions"
    r"|unsub(scribe)?s|optedouts|(no|(do)?not|dont)calls?)(liste?s?)?"
)


def expand_paths(paths: list[Path], include_graphs: bool = True) -> list[Path]:
    """Replace each directory or zip archive in `paths` with the input files in it, and remove duplicates.

    Unless `include_graphs`, a directory's graph files are omitted.
    """
    files: dict[Path, Path] = {}
    for path in paths:
        with wrap_read_errors(path):
            if is_archive(path):
                expanded = _find_archived_files(path)
            else:
                expanded = (
                    _find_directory_files(path, include_graphs) if path.is_dir() and not is_parquet(path) else [path]
                )
        files |= {file.resolve(): file for file in expanded}
    return list(files.values())


def _find_directory_files(directory: Path, include_graphs: bool) -> list[Path]:
    """Return the tables in `directory`, sorted, without hidden, temporary, readme or exported files.

    With `include_graphs`, graph files are added unless a table holds edges.
    """
    paths = [
        path
        for path in sorted(directory.iterdir())
        if path.name[0] not in "._~" and not path.name.lower().startswith("readme")
    ]
    all_tables = [path for path in paths if get_suffix(path) in TABLE_SUFFIXES or is_parquet(path)]
    tables = [path for path in all_tables if not is_exported_table(path)]
    graphs = [path for path in paths if include_graphs and get_suffix(path) in GRAPH_SUFFIXES and path.is_file()]
    # Beside another graph format, JSON is usually metadata.
    graphs = [path for path in graphs if get_suffix(path) != ".json"] or graphs
    if graphs and all(
        _has_node_table_structure(_try_open_table(path, ImportOptions()), ImportOptions()) for path in tables
    ):
        return tables + graphs
    if not all_tables:
        raise InputError(
            "this directory has no CSV, xlsx or Parquet files" + (", and no graph file." if include_graphs else ".")
        )
    if not tables:
        raise InputError("this directory holds only lists and tables that were exported.")
    return tables


def _find_archived_files(archive_path: Path) -> list[Path]:
    """Return the tables and graph files in a zip archive, at any depth, without documentation or exports."""
    paths = [path for path in list_members(archive_path) if not re.match(_DOCUMENTATION_PATTERN, path.name)]
    if len(paths) > 1:
        paths = [path for path in paths if get_suffix(path) in TABLE_SUFFIXES + GRAPH_SUFFIXES]
        paths = [path for path in paths if not is_exported_table(path)]
    if not paths:
        raise InputError("this archive has no table or graph file.")
    if any(is_parquet(path) and "=" in str(path.parent.relative_to(archive_path)) for path in paths):
        raise InputError("this archive holds a partitioned Parquet directory. Unpack it first.")
    return paths


def _select_network(paths: list[Path], input_path: Path, selection: str) -> list[Path]:
    """Return `paths`, or the one that `selection` names if they share an archive or the directory `input_path`."""
    container = find_parent_archive(paths[0]) or input_path
    if len(paths) == 1 or not all(path.is_relative_to(container) for path in paths):
        return paths
    path_by_name = {path.relative_to(container).as_posix(): path for path in paths}
    if selection in path_by_name:
        return [path_by_name[selection]]
    if any(get_suffix(path) in GRAPH_SUFFIXES for path in paths):
        question = f"{container.name} has several files, and a graph file is opened by itself."
        raise AmbiguousInputError(question, "sheet", {name: name for name in path_by_name})
    return paths


@cache
def _compile_exclusion_pattern() -> re.Pattern[str]:
    opt_out_terms = map(re.escape, map(normalise_term, load_vocabulary()["names"]["opt_out"]))
    return re.compile(f"({'|'.join(opt_out_terms)})(lists?)?|{_EXCLUSION_TERM_PATTERN}")


def is_exclusion_list_name(name: str) -> bool:
    """Return whether the file or sheet name `name` denotes a do-not-contact list."""
    words = re.findall(r"[^\d\s]+", normalise_words(name))
    phrases = {"".join(words[start:stop]) for start, stop in combinations(range(len(words) + 1), 2)}
    pattern = _compile_exclusion_pattern()
    return any(map(pattern.fullmatch, phrases)) or classify_name(name.partition(".")[0]) is PolicyKind.OPT_OUT


def _reject_exclusion_file(path: Path) -> None:
    """Raise `InputError` if the name of `path` denotes a do-not-contact list."""
    if is_exclusion_list_name(path.name):
        raise InputError(
            f"{path.name} is named like a do-not-contact list. Give it with "
            f"{make_option_placeholder('exclude_file')}, or move it. If it is not one, rename it, or give a "
            f"member table with {make_option_placeholder('members')}."
        )


def is_node_table_file(path: Path, options: ImportOptions) -> bool:
    """Return whether `path` is a node table; raise `InputError` if it is named like an exclusion list too."""
    if has_structure := _has_node_table_structure(_try_open_table(path, options), options):
        _reject_exclusion_file(path)
    return has_structure


def _try_open_table(path: Path, options: ImportOptions) -> Table | None:
    """Return `path` as a table, or None if it is a graph file or unreadable; the import reports the error."""
    with suppress(InputError, OSError):
        if detect_format(path) not in NON_TABULAR_FORMATS:
            return open_table(path, options)
    return None


def _has_node_table_structure(table: Table | None, options: ImportOptions) -> bool:
    """Return whether `table` has a key column and no clear source and target columns."""
    with suppress(InputError, OSError):
        return table is not None and not is_matrix(table, options) and is_node_table(table, options)
    return False


def _detect_node_tables(paths: list[Path], options: ImportOptions) -> list[Path]:
    """Return those of `paths` that are node tables, by their own structure or by the ids of an edge table."""
    node_paths = set()
    other_tables: dict[tuple[str, ...], Table] = {}
    paths_by_header: dict[tuple[str, ...], list[Path]] = {}
    # A table of some length decides for the later ones with its header, whose rows are then not parsed.
    is_node_header: dict[tuple[str, ...], bool] = {}
    for path in paths:
        if (table := _try_open_table(path, options)) is None:
            continue
        header = tuple(table.columns)
        is_node = is_node_header.get(header)
        if is_node is None:
            is_node = _has_node_table_structure(table, options)
            if table.layout.has_header and len(table.grid.sample_rows) >= _MIN_DECISIVE_ROWS:
                is_node_header[header] = is_node
        if is_node:
            node_paths.add(path)
        else:
            other_tables.setdefault(header, table)
            paths_by_header.setdefault(header, []).append(path)
    for table, edge_table in permutations(other_tables.values(), 2):
        with suppress(InputError, OSError):
            is_specified = {options.source, options.target} & set(table.columns)
            if not is_specified and not is_matrix(table, options) and is_keyed_by_endpoints(table, edge_table):
                node_paths.update(paths_by_header[tuple(table.columns)])
    return [path for path in paths if path in node_paths]


def classify_input_files(
    paths: list[Path],
    node_paths: Path | Sequence[Path] | None,
    options: ImportOptions,
    skipped_paths: Sequence[Path] = (),
) -> tuple[list[Path], list[Path]]:
    """Return the edge files and the node tables, which are detected among them if `node_paths` is empty.

    Unless `paths` is a single file, `skipped_paths` are omitted, and any other file that is named
    like an exclusion list raises `InputError`.
    """
    node_tables = [node_paths] if isinstance(node_paths, Path) else list(node_paths or ())
    files = expand_paths(paths)
    if len(files) == 1 and files[0] in paths:
        return files, node_tables
    skipped = {path.resolve() for path in (*skipped_paths, *node_tables)}
    files = [path for path in files if path.resolve() not in skipped]
    for path in files:
        _reject_exclusion_file(path)
    if not node_tables and len(files) > 1:
        node_tables = _detect_node_tables(files, options)
    if not (edge_paths := [path for path in files if path not in node_tables]):
        raise InputError(f"{paths[0].name}: there is no file of ties, only member tables or exclusion files.")
    return _select_network(edge_paths, paths[0], options.sheet), node_tables
