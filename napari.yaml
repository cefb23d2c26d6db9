name: napari-curvseg
display_name: CurvSeg
categories: [Segmentation]
