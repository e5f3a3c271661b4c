"""Loads Kerf's tables into DuckDB, writes Parquet, and ranks regressions across hosts.

Usage: python3 fleet_duckdb.py TABLES PARQUET FIRST-DAY-OF-THE-NEW
"""
import json
import sys
from pathlib import Path

import duckdb

TYPES = {"integer": "BIGINT", "unsigned": "UBIGINT", "float": "DOUBLE", "boolean": "BOOLEAN",
         "any": "JSON"}

# A program's CPU time in a run, as its median over the runs before the day and from it on.
REGRESSIONS = """
    with runs as (
        select host, comm, date >= $day as is_new, sum(cpu_ns) as cpu_ns
        from processes group by host, comm, is_new, trace
    ), sides as (
        select host, comm, median(cpu_ns) filter (not is_new) as old_ns,
            median(cpu_ns) filter (is_new) as new_ns
        from runs group by host, comm
    )
    select host, comm, old_ns::bigint, new_ns::bigint from sides
    where new_ns > old_ns order by new_ns - old_ns desc limit 20
"""


def load(db: duckdb.DuckDBPyConnection, folder: Path) -> list[str]:
    """Makes a view of each table, and gives their names."""
    tables = json.loads((folder / "_schema.json").read_text())["tables"]
    for name, table in tables.items():
        db.read_json(
            str(folder / f"type={name}" / "*" / "*" / "*.jsonl.zst"), format="newline_delimited",
            columns={c["name"]: TYPES.get(c["type"], "VARCHAR") for c in table["columns"]},
            hive_partitioning=True, hive_types={"host": "VARCHAR", "date": "DATE"},
        ).create_view(name)
    return list(tables)


def main(folder: Path, parquet: Path, day: str) -> None:
    db = duckdb.connect()
    parquet.mkdir(exist_ok=True)
    for name in load(db, folder):
        db.view(name).write_parquet(str(parquet / f"{name}.parquet"), compression="zstd")
    for row in db.execute(REGRESSIONS, {"day": day}).fetchall():
        print(json.dumps(dict(zip(("host", "comm", "old_ns", "new_ns"), row))))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
