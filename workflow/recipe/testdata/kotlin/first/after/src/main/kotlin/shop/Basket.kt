package shop

import java.util.ArrayList

class Basket {
    private val items: ArrayList<String> = ArrayList()

    fun put(item: String) {
        items.add(item)
    }
}
