import java.io.*;
import java.nio.file.*;
import java.util.*;
import squeezedet.builtin.Interpreter;

/** Answers each line of MODEL, INPUT, THREADS and SET, between tabs, with a line of JSON. It keeps the last model. */
public class Run {
    public static void main(String[] arguments) throws IOException {
        Interpreter model = null;
        String loaded = null;
        for (Scanner lines = new Scanner(System.in); lines.hasNextLine(); ) {
            String line = lines.nextLine();
            String[] job = line.split("\t");
            try {
                if (!line.equals(loaded)) {
                    if (model != null) model.close();
                    loaded = null;
                    byte[] file = Files.readAllBytes(Path.of(job[0]));
                    model = new Interpreter(file, Integer.parseInt(job[2]), Integer.parseInt(job[3]));
                    byte[] input = Files.readAllBytes(Path.of(job[1]));
                    model.getInput().put(input, 0, Math.min(input.length, model.getInput().capacity()));
                    loaded = line;
                }
                long start = System.nanoTime();
                model.run();
                double ms = (System.nanoTime() - start) / 1e6;
                StringBuilder answer = new StringBuilder("{\"ms\": ").append(ms).append(", \"set\": ");
                answer.append(model.getInstructionSet()).append(", \"outputs\": ");
                System.out.println(answer.append(Arrays.deepToString(model.getOutputs().toArray())).append("}"));
            } catch (IllegalArgumentException error) {
                System.out.println("{\"error\": \"" + error.getMessage().replace('"', '\'') + "\"}");
            }
        }
        if (model != null) model.close();
    }
}
