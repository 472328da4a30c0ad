package library;

import java.util.ArrayList;

public class Shelf {
    public static ArrayList<Integer> years(int first, int last) {
        ArrayList<Integer> years = new ArrayList<>();
        years.add(first);
        years.add(last);
        return years;
    }
}
