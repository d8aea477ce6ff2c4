"""Export of tables, graphs and contact lists."""
