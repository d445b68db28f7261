package android.content.res;

import java.io.*;

public class AssetFileDescriptor implements Closeable {
    private final File file;

    AssetFileDescriptor(File file) { this.file = file; }
    public long getStartOffset() { return 0; }
    public long getDeclaredLength() { return file.length(); }
    public FileInputStream createInputStream() throws IOException { return new FileInputStream(file); }
    public void close() {}
}
