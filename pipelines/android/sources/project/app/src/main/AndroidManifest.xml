<?xml version="1.0" encoding="utf-8"?>
<manifest xmlns:android="http://schemas.android.com/apk/res/android"{{ ' xmlns:tools="http://schemas.android.com/tools"' if gpu else "" }}>

    <uses-permission android:name="android.permission.CAMERA" />
{% if gpu %}
    <!-- Gradle infers these from some releases of LiteRT's GPU library, which name no SDK version. -->
{% for permission in ("READ_PHONE_STATE", "READ_EXTERNAL_STORAGE", "WRITE_EXTERNAL_STORAGE") %}
    <uses-permission android:name="android.permission.{{ permission }}" tools:node="remove" />
{% endfor %}
{% endif %}

    <!-- The permission alone would ask for a back camera that focuses. Any camera will do. -->
    <uses-feature android:name="android.hardware.camera.any" />
    <uses-feature android:name="android.hardware.camera" android:required="false" />
    <uses-feature android:name="android.hardware.camera.autofocus" android:required="false" />

    <application
        android:allowBackup="false"
        android:icon="@drawable/icon"
        android:label="Detector"
        android:theme="@android:style/Theme.Material.NoActionBar">
        <activity
            android:name=".MainActivity"
            android:configChanges="orientation|screenSize|smallestScreenSize|screenLayout|keyboardHidden"
            android:exported="true"
            android:screenOrientation="fullSensor">
            <intent-filter>
                <action android:name="android.intent.action.MAIN" />
                <category android:name="android.intent.category.LAUNCHER" />
            </intent-filter>
        </activity>
    </application>
</manifest>
