package library

import java.util.ArrayList

fun years(first: Int, last: Int): ArrayList<Int> {
    val years: ArrayList<Int> = ArrayList()
    years.add(first)
    years.add(last)
    return years
}
