{% set scores = 5 if decoder.version == 5 else 4 %}
/** Reads YOLOv{{ decoder.version }}'s rows: a box, {{ "its objectness, " if scores == 5 else "" }}and a score for each class. Its boxes are in fractions of the picture. */
private object Decoder {
    fun decode(outputs: List<FloatArray>, threshold: Float): List<Box> {
        val rows = outputs[0]
        val count = rows.size / ({{ scores }} + CLASSES)
        fun at(anchor: Int, place: Int) = rows[{{ "place * count + anchor" if decoder.anchors_last else "anchor * (%d + CLASSES) + place" % scores }}]

        // Some exports answer in pixels. The anchors cover the picture, so most right edges then lie far past 1.
        val inPixels = (0 until count).count { at(it, 0) + at(it, 2) / 2 > 4 } > count / 2
        val sides = if (inPixels) listOf(Detector.WIDTH, Detector.HEIGHT) else listOf(1, 1)
        return best(count, threshold, { anchor, kind -> at(anchor, {{ scores }} + kind){{ " * at(anchor, 4)" if scores == 5 else "" }} }) { anchor ->
            List(4) { at(anchor, it) / sides[it % 2] }
        }
    }

{% include "detector/best.kt" %}
}
