"""The compressed sparse row (CSR) structure that every graph in the model shares."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from desktop_app.model.core.arrays import Array, BoolArray, IndexArray, freeze_array
from desktop_app.model.core.kernel import kernel

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class CsrGraph:
    """Node i's row is `neighbours[indptr[i]:indptr[i + 1]]`. Both arrays are int32; subclasses add entry data."""

    indptr: IndexArray
    neighbours: IndexArray

    def get_row_slice(self, node: int) -> slice:
        return slice(self.indptr[node], self.indptr[node + 1])

    @property
    def unsigned_indices(self) -> tuple[IndexArray, IndexArray]:
        """`indptr` and `neighbours` as uint32 views, which saves kernels a sign check per entry."""
        return self.indptr.view(np.uint32), self.neighbours.view(np.uint32)

    @cached_property
    def degree(self) -> IndexArray:
        return freeze_array(np.diff(self.indptr))

    @cached_property
    def reverse_indices(self) -> IndexArray:
        """For each entry (u, v), the index of entry (v, u)."""
        reverse_indices = np.empty_like(self.neighbours)
        _fill_reverse_indices(self.neighbours, self.indptr[:-1].copy(), reverse_indices)
        return freeze_array(reverse_indices)

    def to_matrix(self, values: Array | None = None) -> csr_array:
        """Return a SciPy CSR matrix with this structure and one of `values` (default 1) per entry."""
        from scipy.sparse import csr_array

        node_count = len(self.indptr) - 1
        values = np.ones(len(self.neighbours)) if values is None else values
        return csr_array((values, self.neighbours, self.indptr), shape=(node_count, node_count))

    def expand_to_entries(self, values: Array) -> Array:
        """Return, for each CSR entry, the element of the per-node `values` for its row."""
        return np.repeat(values, self.degree)

    def is_internal_entry(self, clusters: IndexArray) -> BoolArray:
        """Return a mask of the CSR entries whose two nodes have the same value in `clusters`."""
        return self.expand_to_entries(clusters) == clusters[self.neighbours]


@kernel
def _fill_reverse_indices(neighbours: IndexArray, row_cursors: IndexArray, reverse_indices: IndexArray) -> None:
    """For each CSR entry (u, v), write the index of entry (v, u) to `reverse_indices`.

    The CSR structure must be symmetric, with sorted rows. `row_cursors` must be a copy of
    `indptr[:-1]`; it is modified in place.
    """
    for entry in range(len(neighbours)):
        reverse_indices[entry] = row_cursors[neighbours[entry]]
        row_cursors[neighbours[entry]] += 1
