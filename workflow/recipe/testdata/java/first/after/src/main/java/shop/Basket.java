package shop;

import java.util.ArrayList;

public class Basket {
    private final ArrayList<String> items = new ArrayList<>();

    public void put(String item) {
        items.add(item);
    }

    public int size() {
        return items.size();
    }
}
