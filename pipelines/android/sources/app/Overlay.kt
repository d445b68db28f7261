import android.content.Context
import android.graphics.Canvas
import android.graphics.Color
import android.graphics.Paint
import android.view.View

/** Labelled boxes over the preview, with all that the model does not see dimmed. */
class Overlay(context: Context) : View(context) {
    private val dp = resources.displayMetrics.density
    private val line = Paint().apply { style = Paint.Style.STROKE; strokeWidth = 2 * dp }
    private val fill = Paint()
    private val text = Paint(Paint.ANTI_ALIAS_FLAG).apply { color = Color.BLACK; textSize = 13 * dp }
    private var placement: Placement? = null
    private var boxes = emptyList<Box>()

    /** Findings from before a rotation or a change of camera are not drawn. */
    fun show(placement: Placement?, findings: Findings?) {
        this.placement = placement
        boxes = findings?.takeIf { it.framing == placement?.framing }?.boxes.orEmpty()
        invalidate()
    }

    override fun onDraw(canvas: Canvas) {
        val placement = placement ?: return
        val seen = placement.window
        fill.color = Color.argb(140, 0, 0, 0)
        canvas.drawRect(0f, 0f, width.toFloat(), seen.top, fill)
        canvas.drawRect(0f, seen.bottom, width.toFloat(), height.toFloat(), fill)
        canvas.drawRect(0f, seen.top, seen.left, seen.bottom, fill)
        canvas.drawRect(seen.right, seen.top, width.toFloat(), seen.bottom, fill)
        for (box in boxes.asReversed()) drawBox(canvas, placement.inView(box))
    }

    private fun drawBox(canvas: Canvas, box: Box) {
        line.color = Color.HSVToColor(floatArrayOf((60 + Detector.LABELS.indexOf(box.label) * 137.5f) % 360, 0.6f, 1f))
        fill.color = line.color
        val caption = "${box.label} ${Math.round(box.score * 100)}%"
        val wide = text.measureText(caption) + 6 * dp
        val left = maxOf(minOf(box.left, width - wide), 0f)
        val top = maxOf(box.top - text.fontSpacing, 0f)
        canvas.drawRect(box.left, box.top, box.right, box.bottom, line)
        canvas.drawRect(left, top, left + wide, top + text.fontSpacing, fill)
        canvas.drawText(caption, left + 3 * dp, top - text.ascent(), text)
    }
}
