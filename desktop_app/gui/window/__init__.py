"""The main window, with its menus, panes and status bar."""
