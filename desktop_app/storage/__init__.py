"""The `.churnscope` project file: its schema, migrations, reading and writing."""
