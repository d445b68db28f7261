<?xml version="1.0" encoding="utf-8"?>
<vector xmlns:android="http://schemas.android.com/apk/res/android"
    android:width="48dp" android:height="48dp" android:viewportWidth="48" android:viewportHeight="48">
    <path android:fillColor="#263238" android:pathData="M2,2h44v44h-44z" />
    <path android:fillColor="#FFFF66" android:pathData="M10,10h16v6h12v22h-28zM13,19v16h22v-16z" android:fillType="evenOdd" />
</vector>
