package shop

import java.util.Vector

class Basket {
    private val items: Vector<String> = Vector()

    fun put(item: String) {
        items.addElement(item)
    }
}
