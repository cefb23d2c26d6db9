from napari_curvseg.cli import app

app(prog_name="curvseg")
