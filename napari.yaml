name: napari-gestalt
display_name: Gestalt
categories: [Segmentation, Annotation, Measurement]
contributions: {}
