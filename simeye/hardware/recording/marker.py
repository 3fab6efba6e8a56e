"""A printable concentric marker, in the proportions of Pupil's calibration marker v0.4."""

import io

from PIL import Image, ImageDraw, ImageFont

DIAMETER_MM = 100.0  # of the outer ring, which is 25 pixels at 3 m in a 720p scene camera
RINGS = ((1.0, "black"), (0.637, "white"), (0.316, "black"))  # diameters, as shares of the outer
PAGE_MM, DOTS_PER_INCH = (210.0, 279.0), 600  # within both A4 and Letter
_PX_PER_MM = DOTS_PER_INCH / 25.4


def marker_page() -> Image.Image:
    page = Image.new("1", (round(PAGE_MM[0] * _PX_PER_MM), round(PAGE_MM[1] * _PX_PER_MM)), "white")
    pen, x, y = ImageDraw.Draw(page), page.width / 2, page.width / 2
    radius = DIAMETER_MM / 2 * _PX_PER_MM
    for share, colour in RINGS:
        pen.circle((x, y), share * radius, colour)
    arm, line = 0.05 * radius, round(0.5 * _PX_PER_MM)
    pen.line((x - arm, y, x + arm, y), "white", line)  # a cross, to give the eye a point to hold
    pen.line((x, y - arm, x, y + arm), "white", line)
    foot = page.height - 35 * _PX_PER_MM
    pen.line((x - radius, foot, x + radius, foot), "black", line)
    caption = f"Print at 100%. The line and the outer ring are {DIAMETER_MM:g} mm across."
    font = ImageFont.load_default(3.5 * _PX_PER_MM)
    pen.text((x, foot + 6 * _PX_PER_MM), caption, "black", font, anchor="mm")
    return page


def marker_pdf() -> bytes:
    content = io.BytesIO()
    marker_page().save(content, "PDF", resolution=DOTS_PER_INCH, title="Calibration marker")
    return content.getvalue()
