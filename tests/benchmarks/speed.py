"""Print the speed tables: python -m tests.benchmarks.speed [NAME…]

Each NAME selects one benchmark function, such as run_layout_benchmark. Requires Linux and a display
of at least 1600×1100, real or under xvfb-run.
"""

import sys

from tests.benchmarks import campaign, computation, features, rendering
from tests.benchmarks.timing import print_header

if __name__ == "__main__":
    print_header("Work", "Churnscope", "Peer", "Peer's time", "Result", "Target")
    table_benchmarks = (
        features.run_scaling_benchmark,
        features.run_topology_benchmark,
        features.run_wide_table_benchmark,
        campaign.run_campaign_benchmark,
    )
    for benchmark in (*computation.BENCHMARKS, *rendering.BENCHMARKS, *table_benchmarks):
        if benchmark.__name__ in sys.argv or len(sys.argv) == 1:
            benchmark()
