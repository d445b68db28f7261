package android.content.res;

import java.io.*;

public class AssetManager {
    private final File folder;

    public AssetManager(File folder) { this.folder = folder; }
    public InputStream open(String name) throws IOException { return new FileInputStream(new File(folder, name)); }
    public AssetFileDescriptor openFd(String name) { return new AssetFileDescriptor(new File(folder, name)); }
}
