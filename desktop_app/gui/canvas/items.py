"""Graphics items for the network's layers, which the ViewBox pans and zooms."""

from collections.abc import Callable
from typing import Any, override

import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter, QTransform

from desktop_app.scene.geometry.camera import Camera


class LayerItem(pg.GraphicsObject):
    """An item painted by a callback, in the pixel coordinates of the camera last set."""

    def __init__(self, paint_callback: Callable[[QPainter], None]) -> None:
        super().__init__()
        self._paint_callback = paint_callback
        self._camera: Camera | None = None

    def set_camera(self, camera: Camera | None) -> None:
        """Map the pixels of `camera` to layout coordinates and repaint. With None, nothing is painted."""
        if camera != self._camera:
            self.prepareGeometryChange()
            self._camera = camera
            if camera is not None:
                units_per_pixel = 1 / camera.scale
                self.setTransform(QTransform(units_per_pixel, 0, 0, units_per_pixel, *camera.to_layout(0, 0)))
        self.update()

    @override
    def boundingRect(self) -> QRectF:
        camera = self._camera
        return QRectF() if camera is None else QRectF(0, 0, camera.width, camera.height)

    @override
    def paint(self, painter: QPainter, *_: Any) -> None:
        if self._camera is None:
            return
        # Snap to integer offsets and the native scale, so that Qt blits the image without resampling.
        transform = painter.transform()
        native_scale = self._camera.pixel_ratio / painter.device().devicePixelRatioF()
        scale = native_scale if abs(transform.m11() / native_scale - 1) < 1e-4 else transform.m11()
        painter.setTransform(QTransform(scale, 0, 0, scale, round(transform.dx()), round(transform.dy())))
        self._paint_callback(painter)


class ImageLayerItem(LayerItem):
    """A layer that displays an image rendered for a camera."""

    def __init__(self) -> None:
        super().__init__(self._draw_image)
        self._image = QImage()

    def set_image(self, image: QImage, camera: Camera | None) -> None:
        self._image = image
        self.set_camera(camera)

    def _draw_image(self, painter: QPainter) -> None:
        assert self._camera is not None
        size = self._image.size().toSizeF() / self._camera.pixel_ratio
        painter.drawImage(QRectF(0, 0, size.width(), size.height()), self._image)
