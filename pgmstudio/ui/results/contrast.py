"""Text that can be read on a shaded cell."""

from PySide6.QtGui import QColor

from pgmstudio.ui import theme

#: The least ratio that WCAG 2 asks of text.
READABLE = 4.5


def _luminance(colour: QColor) -> float:
    red, green, blue = (
        share / 12.92 if share <= 0.04045 else ((share + 0.055) / 1.055) ** 2.4
        for share in (colour.redF(), colour.greenF(), colour.blueF())
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def contrast(first: QColor, second: QColor) -> float:
    """Return WCAG's contrast ratio of two colours, from 1 to 21."""
    darker, lighter = sorted(map(_luminance, (first, second)))
    return (lighter + 0.05) / (darker + 0.05)


def ink_on(fill: QColor) -> QColor:
    """Return the theme's colour of text if it can be read on the fill, or else black or white."""
    usual = theme.current().text
    if contrast(usual, fill) >= READABLE:
        return usual
    return max(QColor("black"), QColor("white"), key=lambda ink: contrast(ink, fill))
