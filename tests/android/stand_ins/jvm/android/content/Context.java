package android.content;

import android.content.res.AssetManager;
import java.io.File;

public class Context {
    private final File folder;

    public Context(File folder) { this.folder = folder; }
    public AssetManager getAssets() { return new AssetManager(folder); }
}
