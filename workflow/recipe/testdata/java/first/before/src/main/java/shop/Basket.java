package shop;

import java.util.Vector;

public class Basket {
    private final Vector<String> items = new Vector<>();

    public void put(String item) {
        items.addElement(item);
    }

    public int size() {
        return items.size();
    }
}
