"""A tornado chart: for each entry, where the target goes as it is lowered and raised."""

from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from pgmstudio.engine.core.formatting import number_text
from pgmstudio.methods.results import TornadoBlock
from pgmstudio.ui import theme

_ROW_HEIGHT = 22
_TOP = 52
_NUMBER_WIDTH = 70
_MOST_ROWS = 200
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class Tornado(QWidget):
    """Two bars for each table entry, drawn from the target's present probability."""

    def __init__(self, block: TornadoBlock) -> None:
        super().__init__()
        self._block = block
        self._labels = block.labels[:_MOST_ROWS]
        self.setMinimumHeight(_TOP + _ROW_HEIGHT * len(self._labels) + 8)
        self.setAccessibleName("Tornado chart")
        values = [*block.low.tolist(), *block.high.tolist(), block.centre]
        self._least = min(values)
        self._span = max(max(values) - self._least, 1e-300)
        self._label_width = 0

    def paintEvent(self, event: QPaintEvent) -> None:
        widest = max(map(self.fontMetrics().horizontalAdvance, self._labels))
        self._label_width = min(widest + 16, self.width() // 2)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.current().surface)
            self._paint_legend(painter)
            for row in range(len(self._labels)):
                self._paint_row(painter, row)
            self._paint_centre_line(painter)

    def _x(self, value: float) -> float:
        """Return the horizontal position of a value of the target."""
        room = self.width() - self._label_width - 2 * _NUMBER_WIDTH - 12
        return self._label_width + _NUMBER_WIDTH + (value - self._least) / self._span * room

    def _paint_legend(self, painter: QPainter) -> None:
        colours = theme.current()
        left = self._label_width + _NUMBER_WIDTH
        for hue, word in ((colours.warning, "lower"), (colours.accent, "higher")):
            painter.fillRect(QRectF(left, 10, 12, 12), hue)
            painter.drawText(left + 18, 21, f"entry {self._block.spread} {word}")
            left += 170

    def _paint_row(self, painter: QPainter, row: int) -> None:
        colours = theme.current()
        top = _TOP + _ROW_HEIGHT * row
        text = self.fontMetrics().elidedText(
            self._labels[row], Qt.TextElideMode.ElideMiddle, self._label_width - 10
        )
        painter.setPen(colours.text)
        painter.drawText(QRectF(0, top, self._label_width, _ROW_HEIGHT), _RIGHT, text)

        middle = self._x(self._block.centre)
        lowered = float(self._block.low[row])
        raised = float(self._block.high[row])
        for hue, value in ((colours.warning, lowered), (colours.accent, raised)):
            bar = QRectF(middle, top + 3, self._x(value) - middle, _ROW_HEIGHT - 6)
            painter.fillRect(bar.normalized(), hue)

        least, most = sorted((lowered, raised))
        before = QRectF(self._x(least) - _NUMBER_WIDTH - 4, top, _NUMBER_WIDTH, _ROW_HEIGHT)
        after = QRectF(self._x(most) + 4, top, _NUMBER_WIDTH, _ROW_HEIGHT)
        painter.setPen(colours.muted)
        painter.drawText(before, _RIGHT, number_text(least))
        painter.drawText(after, _LEFT, number_text(most))

    def _paint_centre_line(self, painter: QPainter) -> None:
        middle = self._x(self._block.centre)
        painter.setPen(theme.current().text)
        painter.drawLine(QLineF(middle, _TOP - 4, middle, _TOP + _ROW_HEIGHT * len(self._labels)))
        box = QRectF(middle - 50, _TOP - 24, 100, 20)
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, number_text(self._block.centre))
