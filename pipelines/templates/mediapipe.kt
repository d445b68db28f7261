import android.content.Context
import android.graphics.Bitmap
import com.google.mediapipe.framework.image.BitmapImageBuilder
import com.google.mediapipe.tasks.core.BaseOptions
import com.google.mediapipe.tasks.vision.core.RunningMode
import com.google.mediapipe.tasks.vision.objectdetector.ObjectDetector
import java.io.Closeable

{% include "box.kt" %}

class Detector(context: Context, threshold: Float = {{ floats(threshold) }}) : Closeable {
    private val task = ObjectDetector.createFromOptions(
        context,
        ObjectDetector.ObjectDetectorOptions.builder()
            .setBaseOptions(BaseOptions.builder().setModelAssetPath({{ string(asset) }}).build())
            .setRunningMode(RunningMode.IMAGE)
            .setScoreThreshold(threshold)
            .build()
    )

    /** The objects in an upright ARGB_8888 bitmap of any size, best first. */
    fun detect(bitmap: Bitmap): List<Box> = task.detect(BitmapImageBuilder(bitmap).build()).detections().flatMap { found ->
        val edges = found.boundingBox()
        found.categories().map { Box(it.categoryName(), it.score(), edges.left, edges.top, edges.right, edges.bottom) }
    }.sortedByDescending { it.score }

    override fun close() = task.close()

    companion object {
        const val WIDTH = {{ size[0] }}
        const val HEIGHT = {{ size[1] }}
    }
}
