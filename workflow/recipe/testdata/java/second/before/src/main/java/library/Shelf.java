package library;

import java.util.Vector;

public class Shelf {
    public static Vector<Integer> years(int first, int last) {
        Vector<Integer> years = new Vector<>();
        years.addElement(first);
        years.addElement(last);
        return years;
    }
}
