name: napari-gestalt
display_name: Gestalt
categories: [Segmentation, Annotation, Measurement, IO]
contributions:
  commands:
    - id: napari-gestalt.segment
      title: Segment objects
      python_name: napari_gestalt.widgets.panels:SegmentObjects
    - id: napari-gestalt.learn
      title: Learn from examples
      python_name: napari_gestalt.widgets.panels:LearnFromExamples
    - id: napari-gestalt.split
      title: Split clumps
      python_name: napari_gestalt.widgets.panels:SplitClumps
    - id: napari-gestalt.measure
      title: Measure objects
      python_name: napari_gestalt.widgets.panels:MeasureObjects
    - id: napari-gestalt.audit
      title: Audit labels
      python_name: napari_gestalt.widgets.panels:AuditLabels
    - id: napari-gestalt.contours
      title: Trace outlines
      python_name: napari_gestalt.widgets.panels:TraceOutlines
    - id: napari-gestalt.sample
      title: Sample shapes
      python_name: napari_gestalt.widgets.panels:SampleShapes
    - id: napari-gestalt.complete
      title: Complete outlines
      python_name: napari_gestalt.widgets.panels:CompleteOutlines
    - id: napari-gestalt.figure
      title: Illusory figures
      python_name: napari_gestalt.widgets.panels:IllusoryFigures

    - id: napari-gestalt.open_nuclei
      title: Nuclei (real, with labels)
      python_name: napari_gestalt.widgets.open_sample:nuclei
    - id: napari-gestalt.open_rods
      title: Rods (drawn, with labels)
      python_name: napari_gestalt.widgets.open_sample:rods
    - id: napari-gestalt.open_worms
      title: Worms (drawn, with labels)
      python_name: napari_gestalt.widgets.open_sample:worms
    - id: napari-gestalt.open_cells
      title: Walled cells (drawn, with labels)
      python_name: napari_gestalt.widgets.open_sample:cells
    - id: napari-gestalt.open_two_channels
      title: Nuclei and a marker (drawn)
      python_name: napari_gestalt.widgets.open_sample:two_channels
    - id: napari-gestalt.open_spheroid
      title: Nuclei in a z-stack (drawn)
      python_name: napari_gestalt.widgets.open_sample:spheroid
    - id: napari-gestalt.open_kanizsa
      title: Kanizsa square
      python_name: napari_gestalt.widgets.open_sample:kanizsa
    - id: napari-gestalt.open_outlined_triangle
      title: Kanizsa triangle over an outline
      python_name: napari_gestalt.widgets.open_sample:outlined_triangle
    - id: napari-gestalt.open_ehrenstein
      title: Ehrenstein disc
      python_name: napari_gestalt.widgets.open_sample:ehrenstein
    - id: napari-gestalt.open_abutting_lines
      title: Disc between abutting lines
      python_name: napari_gestalt.widgets.open_sample:abutting_lines
    - id: napari-gestalt.open_crowd
      title: One square among 100 pac-men
      python_name: napari_gestalt.widgets.open_sample:crowd

    - id: napari-gestalt.read_outlines
      title: Open outlines
      python_name: napari_gestalt.widgets.readers:outline_reader
    - id: napari-gestalt.read_image
      title: Open an image with its pixel size
      python_name: napari_gestalt.widgets.readers:image_reader
    - id: napari-gestalt.save_outlines
      title: Save labels or shapes as outlines
      python_name: napari_gestalt.widgets.writers:save_outlines
    - id: napari-gestalt.save_labels
      title: Save labels with their pixel size
      python_name: napari_gestalt.widgets.writers:save_labels

  readers:
    - command: napari-gestalt.read_outlines
      filename_patterns: ["*.geojson", "*.geojson.gz", "*.roi", "*.zip", "*outlines.txt"]
    - command: napari-gestalt.read_image
      filename_patterns: ["*.tif", "*.tiff", "*.btf", "*.zarr", "*.czi", "*.nd2", "*.lif"]
      accepts_directories: true

  # npe2 counts every command that starts with "napari" among napari's own writers, and prefers the
  # writer that names the fewest kinds of layer. Naming two keeps napari's ahead of these.
  writers:
    - command: napari-gestalt.save_outlines
      display_name: QuPath, ImageJ or Cellpose outlines
      layer_types: ["labels?", "shapes?"]
      filename_extensions: [.geojson, .zip, .txt]
    - command: napari-gestalt.save_labels
      display_name: Labels with their pixel size
      layer_types: [labels, "shapes?"]
      filename_extensions: [.ome.tif, .tif, .zarr]

  # Each opens one of three panels, at a tab: see widgets/panels.py.
  widgets:
    - command: napari-gestalt.segment
      display_name: Segment objects
      tabify: true
    - command: napari-gestalt.learn
      display_name: Learn from examples
      tabify: true
    - command: napari-gestalt.split
      display_name: Split clumps
      tabify: true
    - command: napari-gestalt.measure
      display_name: Measure objects
      tabify: true
    - command: napari-gestalt.audit
      display_name: Audit labels
      tabify: true
    - command: napari-gestalt.contours
      display_name: Trace outlines
      tabify: true
    - command: napari-gestalt.sample
      display_name: Sample shapes
      tabify: true
    - command: napari-gestalt.complete
      display_name: Complete outlines
      tabify: true
    - command: napari-gestalt.figure
      display_name: Illusory figures
      tabify: true

  menus:
    napari/layers/segment:
      - command: napari-gestalt.segment
      - command: napari-gestalt.learn
      - command: napari-gestalt.split
      - command: napari-gestalt.figure
    napari/layers/measure:
      - command: napari-gestalt.measure
      - command: napari-gestalt.audit
      - command: napari-gestalt.contours
    napari/layers/annotate:
      - command: napari-gestalt.complete
    napari/layers/visualize:
      - command: napari-gestalt.sample

  sample_data:
    - key: nuclei
      display_name: Nuclei (real, with labels)
      command: napari-gestalt.open_nuclei
    - key: rods
      display_name: Rods (drawn, with labels)
      command: napari-gestalt.open_rods
    - key: worms
      display_name: Worms (drawn, with labels)
      command: napari-gestalt.open_worms
    - key: cells
      display_name: Walled cells (drawn, with labels)
      command: napari-gestalt.open_cells
    - key: two_channels
      display_name: Nuclei and a marker (drawn)
      command: napari-gestalt.open_two_channels
    - key: spheroid
      display_name: Nuclei in a z-stack (drawn)
      command: napari-gestalt.open_spheroid
    - key: kanizsa
      display_name: Kanizsa square
      command: napari-gestalt.open_kanizsa
    - key: outlined_triangle
      display_name: Kanizsa triangle over an outline
      command: napari-gestalt.open_outlined_triangle
    - key: ehrenstein
      display_name: Ehrenstein disc
      command: napari-gestalt.open_ehrenstein
    - key: abutting_lines
      display_name: Disc between abutting lines
      command: napari-gestalt.open_abutting_lines
    - key: crowd
      display_name: One square among 100 pac-men
      command: napari-gestalt.open_crowd
