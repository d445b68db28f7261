import android.content.Context
import android.graphics.Bitmap
import com.google.mediapipe.framework.image.BitmapImageBuilder
import com.google.mediapipe.tasks.core.BaseOptions
import com.google.mediapipe.tasks.vision.core.RunningMode
import com.google.mediapipe.tasks.vision.objectdetector.ObjectDetector
import java.io.Closeable

{% include "detector/box.kt" %}

class Detector(context: Context, threshold: Float = {{ threshold | floats }}) : Closeable {
    private val task = ObjectDetector.createFromOptions(
        context,
        ObjectDetector.ObjectDetectorOptions.builder()
            .setBaseOptions(BaseOptions.builder().setModelAssetPath({{ asset | string }}).build())
            .setRunningMode(RunningMode.IMAGE)
            .setScoreThreshold(threshold)
            .build()
    )

    /** The objects in an upright bitmap of any size, best first. */
    fun detect(bitmap: Bitmap): List<Box> {
        return task.detect(BitmapImageBuilder(readable(bitmap)).build()).detections().flatMap { found ->
            val edges = found.boundingBox()
            found.categories().map { Box(it.categoryName(), it.score(), edges.left, edges.top, edges.right, edges.bottom) }
        }.sortedByDescending { it.score }
    }

    override fun close() = task.close()

    companion object {
        const val WIDTH = {{ size[0] }}
        const val HEIGHT = {{ size[1] }}
    }
}
