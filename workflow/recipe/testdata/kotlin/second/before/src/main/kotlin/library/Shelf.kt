package library

import java.util.Vector

fun years(first: Int, last: Int): Vector<Int> {
    val years: Vector<Int> = Vector()
    years.addElement(first)
    years.addElement(last)
    return years
}
