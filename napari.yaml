name: napari-curvseg
display_name: CurvSeg
categories: [Segmentation]
contributions:
  commands:
    - id: napari-curvseg.segment
      title: Segment
      python_name: napari_curvseg.widgets.panels.segment:SegmentWidget
    - id: napari-curvseg.edges
      title: Edges
      python_name: napari_curvseg.widgets.panels.stages:EdgesWidget
    - id: napari-curvseg.affinity
      title: Affinity
      python_name: napari_curvseg.widgets.panels.stages:AffinityWidget
    - id: napari-curvseg.cut
      title: Cut
      python_name: napari_curvseg.widgets.panels.stages:CutWidget
    - id: napari-curvseg.correct
      title: Correct
      python_name: napari_curvseg.widgets.panels.correct:CorrectWidget
    - id: napari-curvseg.measure
      title: Measure
      python_name: napari_curvseg.widgets.panels.measure:MeasureWidget
    - id: napari-curvseg.batch
      title: Batch
      python_name: napari_curvseg.widgets.panels.batch:BatchWidget
    - id: napari-curvseg.review
      title: Review
      python_name: napari_curvseg.widgets.panels.review:ReviewWidget
    - id: napari-curvseg.read
      title: Open with axes and pixel size
      python_name: napari_curvseg.widgets.layers.reader:get_reader
    - id: napari-curvseg.read_project
      title: Open a project
      python_name: napari_curvseg.widgets.dropping:get_reader
    - id: napari-curvseg.write
      title: Save calibrated labels
      python_name: napari_curvseg.widgets.layers.writer:write_layer
    - id: napari-curvseg.epithelium
      title: Epithelium
      python_name: napari_curvseg.samples:open_epithelium
    - id: napari-curvseg.volume
      title: Tissue in 3D
      python_name: napari_curvseg.samples:open_volume
    - id: napari-curvseg.living_sheet
      title: Living sheet
      python_name: napari_curvseg.samples:open_living_sheet
    - id: napari-curvseg.etched_grains
      title: Etched grains
      python_name: napari_curvseg.samples:open_etched_grains
    - id: napari-curvseg.kanizsa_triangle
      title: Kanizsa triangle
      python_name: napari_curvseg.samples:open_kanizsa_triangle
    - id: napari-curvseg.two_fish
      title: Two fish
      python_name: napari_curvseg.samples:open_two_fish
    - id: napari-curvseg.line_drawing
      title: Line drawing
      python_name: napari_curvseg.samples:open_line_drawing
    - id: napari-curvseg.hues
      title: Three hues
      python_name: napari_curvseg.samples:open_hues
    - id: napari-curvseg.illusory_patch
      title: Illusory patch
      python_name: napari_curvseg.samples:open_illusory_patch
    - id: napari-curvseg.texture_patch
      title: Texture on texture
      python_name: napari_curvseg.samples:open_texture_patch
    - id: napari-curvseg.patch_and_texture
      title: Patch and texture
      python_name: napari_curvseg.samples:open_patch_and_texture

  widgets:
    - {command: napari-curvseg.segment, display_name: Segment, tabify: true}
    - {command: napari-curvseg.edges, display_name: Edges, tabify: true}
    - {command: napari-curvseg.affinity, display_name: Affinity, tabify: true}
    - {command: napari-curvseg.cut, display_name: Cut, tabify: true}
    - {command: napari-curvseg.correct, display_name: Correct, tabify: true}
    - {command: napari-curvseg.measure, display_name: Measure, tabify: true}
    - {command: napari-curvseg.batch, display_name: Batch, tabify: true}
    - {command: napari-curvseg.review, display_name: Review, tabify: true}

  menus:
    napari/layers/segment:
      - command: napari-curvseg.segment
      - command: napari-curvseg.edges
      - command: napari-curvseg.affinity
      - command: napari-curvseg.cut
      - command: napari-curvseg.correct
      - command: napari-curvseg.measure
      - command: napari-curvseg.batch
      - command: napari-curvseg.review

  # Plain TIFF, PNG and JPEG are left to napari: a second reader would make it ask at every file.
  # So are folders, which npe2 does not tell apart by name: a zarr is opened through its header.
  readers:
    - command: napari-curvseg.read
      accepts_directories: false
      filename_patterns: ["*.ome.tif", "*.ome.tiff", "*.ome", "zarr.json", ".zattrs", "*.nd2", "*.czi", "*.lif"]
    - command: napari-curvseg.read_project
      accepts_directories: false
      filename_patterns: ["*.curvseg"]

  writers:
    - command: napari-curvseg.write
      display_name: calibrated labels
      layer_types: [labels]
      filename_extensions: [.ome.tif, .ome.tiff, .ome.zarr]

  sample_data:
    - {command: napari-curvseg.epithelium, key: epithelium, display_name: Epithelium with broken junctions}
    - {command: napari-curvseg.volume, key: volume, display_name: Tissue in 3D}
    - {command: napari-curvseg.living_sheet, key: living-sheet, display_name: Living sheet (a movie of Z stacks)}
    - {command: napari-curvseg.etched_grains, key: etched-grains, display_name: Etched grains (regions)}
    - {command: napari-curvseg.kanizsa_triangle, key: kanizsa-triangle, display_name: Kanizsa triangle (leung-malik)}
    - {command: napari-curvseg.two_fish, key: two-fish, display_name: Two fish (leung-malik)}
    - {command: napari-curvseg.line_drawing, key: line-drawing, display_name: Line drawing (leung-malik)}
    - {command: napari-curvseg.hues, key: hues, display_name: Three hues (leung-malik)}
    - {command: napari-curvseg.illusory_patch, key: illusory-patch, display_name: Illusory patch (yu)}
    - {command: napari-curvseg.texture_patch, key: texture-patch, display_name: Texture on texture (yu)}
    - {command: napari-curvseg.patch_and_texture, key: patch-and-texture, display_name: Patch and texture (yu)}
