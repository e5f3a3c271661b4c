"""Loads Kerf's tables into Spark 4.1 or later, writes Parquet, and ranks regressions across hosts.

Usage: spark-submit fleet_spark.py TABLES PARQUET FIRST-DAY-OF-THE-NEW
"""
import json
import sys
from pathlib import Path

from pyspark.sql import SparkSession, types

# A column of any kind keeps its JSON as text.
TYPES = {"integer": types.LongType(), "unsigned": types.DecimalType(20, 0),
         "float": types.DoubleType(), "boolean": types.BooleanType()}

# A program's CPU time in a run, as its median over the runs before the day and from it on.
REGRESSIONS = """
    with runs as (
        select host, comm, date >= date(:day) as is_new, sum(cpu_ns) as cpu_ns
        from processes group by host, comm, is_new, trace
    ), sides as (
        select host, comm, median(cpu_ns) filter (where not is_new) as old_ns,
            median(cpu_ns) filter (where is_new) as new_ns
        from runs group by host, comm
    )
    select host, comm, bigint(round(old_ns)) as old_ns, bigint(round(new_ns)) as new_ns from sides
    where new_ns > old_ns order by new_ns - old_ns desc limit 20
"""


def load(spark: SparkSession, folder: Path) -> list[str]:
    """Makes a view of each table, and gives their names."""
    tables = json.loads((folder / "_schema.json").read_text())["tables"]
    for name, table in tables.items():
        schema = types.StructType()
        for column in table["columns"]:
            schema.add(column["name"], TYPES.get(column["type"], types.StringType()))
        schema.add("host", types.StringType()).add("date", types.DateType())
        rows = spark.read.json(str(folder / f"type={name}"), schema, mode="FAILFAST")
        rows.createOrReplaceTempView(name)
    return list(tables)


def main(folder: Path, parquet: Path, day: str) -> None:
    spark = SparkSession.builder.appName("kerf").getOrCreate()
    for name in load(spark, folder):
        spark.table(name).write.parquet(str(parquet / f"{name}.parquet"), "overwrite")
    for row in spark.sql(REGRESSIONS, {"day": day}).collect():
        print(json.dumps(row.asDict()))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
