package android.graphics;

/** It does not resize: `scaled` is the picture at the size that it is expected to be scaled to. */
public class Bitmap {
    public enum Config { ARGB_8888, HARDWARE }

    private final int width, height;
    private final Config config;
    private final int[] scaled;

    public Bitmap(int width, int height, Config config, int[] scaled) {
        this.width = width;
        this.height = height;
        this.config = config;
        this.scaled = scaled;
    }

    public int getWidth() { return width; }
    public int getHeight() { return height; }
    public Config getConfig() { return config; }
    public Bitmap copy(Config to, boolean mutable) { return new Bitmap(width, height, to, scaled); }

    public static Bitmap createScaledBitmap(Bitmap from, int width, int height, boolean bilinear) {
        if (!bilinear || width * height != from.scaled.length) throw new AssertionError("not the expected scaling");
        return new Bitmap(width, height, from.config, from.scaled);
    }

    public void getPixels(int[] into, int offset, int stride, int x, int y, int wide, int high) {
        if (config == Config.HARDWARE) throw new IllegalStateException("pixel access is not supported on Config#HARDWARE");
        for (int row = 0; row < high; row++) System.arraycopy(scaled, (y + row) * width + x, into, offset + row * stride, wide);
    }
}
